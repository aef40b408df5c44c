"""`poseirm`: the network, run over a clip and read out into a world."""

import numpy as np
import torch

from camenv import Cameras
from camenv.geometry.metrics import nearest_rotation
from zoo.card import Card
from zoo.lifting.lifter import LIFT_EXAMPLE, LIFT_METRICS, Footage, Lifter, LiftResult
from zoo.lifting.placement import finish, level, locate, measured_size
from zoo.lifting.windows import windows
from zoo.poseirm.merge import merge_views
from zoo.poseirm.network import FPS, JOINTS, PoseIRMConfig, PoseIRMNetwork, Prediction, describe


class PoseIRM(Lifter):
    family, Config = "poseirm", PoseIRMConfig
    config: PoseIRMConfig
    card = Card(
        "Lifts one person's 2D keypoints from 1 to 32 uncalibrated cameras to 3D. An independent implementation of "
        "*PoseIRM* (Cai, Zhang, Wu and Jin, CVPR 2024), trained in camenv's PoseRoom-v0.",
        LIFT_EXAMPLE,
        LIFT_METRICS,
        "- The cameras must be synchronised and stand still.\n"
        "- Without `height=` or `cameras=`, the scale is an average adult's.\n"
        "- Focal lengths and distortion are the network's guesses, not a calibration.\n"
        "- It has not been validated for clinical use, or on children.",
    )

    def __init__(self, config: PoseIRMConfig | None = None) -> None:
        super().__init__(config or PoseIRMConfig())
        self.network = PoseIRMNetwork(self.config)

    def forward(self, keypoints: torch.Tensor, confidence: torch.Tensor, image_size: torch.Tensor) -> Prediction:
        """Windows of `config.frames` frames of h36m17 keypoints [B, T, V, 17, 2], as `env.sample` gives them."""
        return self.network(*describe(keypoints, confidence, image_size))

    def _lift(self, footage: Footage) -> LiftResult:
        keypoints, confidence = footage.select(JOINTS)
        poses, heads = self._run_windows(keypoints, confidence, footage)
        seen = confidence > 0
        trust = 1e-6 + seen.any(2, keepdims=True) * (0.3 + confidence) * seen.mean(2, keepdims=True)
        cameras = footage.cameras
        merged, R = merge_views(poses, trust, None if cameras is None else cameras.R)
        if cameras is None:
            turn = level(R[0], np.einsum("vij,vi,v->j", R, heads.R[:, :, 2].numpy(), trust.sum((0, 2))))
            merged, R = merged @ turn.T * (footage.size or 1), R @ turn.T
            cameras = _cameras(heads, R, footage.image_size)
        else:
            merged = merged * (measured_size(footage, merged, JOINTS) or footage.size or 1)
        known = footage.cameras is not None
        path, centres = locate(merged, cameras.rays(keypoints), confidence, cameras.centres, footage.fps, known)
        if not known:
            cameras = Cameras(cameras.K, cameras.distortion, R, -np.einsum("vij,vj->vi", R, centres), cameras.image_size)
        return finish(footage, merged + path[:, None], JOINTS, cameras)

    def _run_windows(self, keypoints: np.ndarray, confidence: np.ndarray, footage: Footage) -> tuple[np.ndarray, Prediction]:
        """Each view's poses [T, V, J, 3], blended over windows; and the camera head's outputs, averaged over them."""
        frames, views = confidence.shape[:2]
        length, stride = self.config.frames, max(1, round(footage.fps / FPS))
        poses, total = np.zeros((frames, views, len(JOINTS), 3)), np.zeros((frames, 1, 1, 1))
        sums, counts = [torch.zeros(())] * 4, torch.zeros(views)
        for at, weights in windows(frames, length, max(1, length // 3), stride, max(1, 256 // views)):
            inputs = keypoints[at], confidence[at] * (weights > 0)[..., None, None], np.tile(footage.image_size, (len(at), 1, 1))
            predicted = [part.cpu() for part in self(*(torch.from_numpy(x).to(self.device) for x in inputs))]
            np.add.at(poses, at, predicted[0].numpy() * weights[..., None, None, None])
            np.add.at(total, at, weights[..., None, None, None])
            shares = torch.from_numpy(inputs[1].mean((1, 3))) + 1e-6  # [B, V]
            sums = [so_far + torch.einsum("bv,bv...->...v", shares, part) for so_far, part in zip(sums, predicted[1:])]
            counts += shares.sum(0)
        return poses / total, Prediction(torch.zeros(()), *((part / counts).movedim(-1, 0).double() for part in sums))


def _cameras(heads: Prediction, R: np.ndarray, image_size: np.ndarray) -> Cameras:
    half, intrinsics = image_size.max(1, keepdims=True) / 2, heads.intrinsics.numpy()
    K = np.tile(np.eye(3), (len(R), 1, 1))
    K[:, [0, 1], [0, 1]] = np.exp(intrinsics[:, :2].mean(1, keepdims=True)) * half
    K[:, :2, 2] = intrinsics[:, 2:] * half + image_size / 2
    return Cameras(K, heads.distortion.numpy(), nearest_rotation(R), heads.t.numpy(), image_size)
