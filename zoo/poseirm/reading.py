"""The network's reading of a whole clip, and the cameras that follow from it."""

from typing import NamedTuple

import numpy as np
import torch

from camenv import Cameras
from zoo.lifting.lifter import Footage
from zoo.lifting.placement import level
from zoo.lifting.windows import windows
from zoo.poseirm.merge import merge_views
from zoo.poseirm.network import FPS, JOINTS, PoseIRMNetwork, describe


class Reading(NamedTuple):
    """`Prediction`'s poses blended over windows, and its camera outputs averaged over them."""

    poses: np.ndarray  # [T, V, J, 3]
    up: np.ndarray  # [V, 3], in each camera's axes
    t: np.ndarray
    intrinsics: np.ndarray
    distortion: np.ndarray


def read_clip(
    network: PoseIRMNetwork, keypoints: np.ndarray, confidence: np.ndarray, footage: Footage, overlap: float
) -> Reading:
    """Keypoints [T, V, 17, 2] through windows that share at least `overlap` of their frames."""
    (frames, views), length, device = confidence.shape[:2], network.frames, network.time_codes.device
    poses, total = np.zeros((frames, views, len(JOINTS), 3), np.float32), np.zeros((frames, 1, 1, 1), np.float32)
    cameras, hop = [], max(1, round(length * (1 - overlap)))
    for at, weights in windows(frames, length, hop, max(1, round(footage.fps / FPS)), max(1, 128 // views)):
        inputs = (
            keypoints[at],
            confidence[at] * (weights > 0)[..., None, None],
            np.tile(footage.image_size, (len(at), 1, 1)),
        )
        found, R, *others = (
            part.cpu().numpy() for part in network(*describe(*(torch.from_numpy(x).to(device) for x in inputs)))
        )
        for numbers, weight, pose in zip(at, weights[..., None, None, None], found):
            inside = weight.ravel() > 0
            poses[numbers[inside]] += (weight * pose)[inside]
            total[numbers[inside]] += weight[inside]
        cameras.append((inputs[1].mean((1, 3))[..., None] + 1e-6, R[..., 2], *others))
    shares, *outputs = (np.concatenate(part, dtype=float) for part in zip(*cameras))
    poses /= total
    return Reading(poses, *((shares * output).sum(0) / shares.sum(0) for output in outputs))


def uncalibrated(reading: Reading, trust: np.ndarray, image_size: np.ndarray) -> tuple[np.ndarray, Cameras]:
    """The merged poses [T, J, 3] in level axes, and cameras whose positions are only the head's guess."""
    merged, R = merge_views(reading.poses, trust, None)
    turn = level(R[0], np.einsum("vij,vi,v->j", R, reading.up, trust.sum((0, 2))))
    half, K = image_size.max(1, keepdims=True) / 2, np.tile(np.eye(3), (len(R), 1, 1))
    K[:, [0, 1], [0, 1]] = np.exp(reading.intrinsics[:, :2].mean(1, keepdims=True)) * half
    K[:, :2, 2] = reading.intrinsics[:, 2:] * half + image_size / 2
    return merged @ turn.T, Cameras(K, reading.distortion, R @ turn.T, reading.t, image_size)
