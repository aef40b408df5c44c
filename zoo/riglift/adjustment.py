"""Bundle adjustment with a body for its calibration object.

Every frame's joints, each camera's pose, focal length and radial distortion, and the bones' lengths are fitted to
the keypoints. Frames are eliminated by the Schur complement, so a step costs the same for each.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from camenv import Cameras
from camenv.body.skeleton import PARENT, Names
from camenv.geometry.vectors import add, cross, into, length, out_of, point, scale, sub
from camenv.kernels import kernel

# A camera's unknowns: a turn (3), its offset across and the log of its distance, log focal length, and k1.
# With logs, zooming in and backing away is a straight line, which Gauss–Newton crosses in one step.
_UNKNOWNS, _FOCAL, _K1 = 8, 6, 7
_POSE_SPREAD, _BONE_SPREAD = 0.15, 0.003  # Metres by which a joint may leave its guess, and a bone its length.
_FOCAL_SPREAD, _K1_SPREAD, _TIED_SPREAD = 0.3, 0.08, 0.01
_MEMORY = 1.0  # Seconds. Detectors' errors last about this long, so closer frames are worth less than one each.
_TIE_TEST = 3.0  # The χ² for each degree of freedom, past which lenses are taken to differ.
_TAILS = 3.0  # The Student-t's degrees of freedom.


@dataclass(frozen=True, eq=False)
class Adjusted:
    cameras: Cameras
    misses: np.ndarray  # [F, V, N]: metres between each keypoint and its joint, at the subject's distance
    turn_spread: float  # Radians: the standard error of the rotations between cameras.


class Bundle:
    """Keypoints [F, V, N, 2] of the joints `names`, which `guess` [F, N, 3] places roughly, `seconds` apart."""

    def __init__(
        self,
        keypoints: np.ndarray,
        confidence: np.ndarray,
        names: Names,
        guess: np.ndarray,
        cameras: Cameras,
        seconds: float,
    ) -> None:
        self.middle, self.start, self.views = guess.mean((0, 1), dtype=float), cameras, len(cameras)
        self.guess = guess - self.middle
        self.joints, self.pixels = self.guess.copy(), keypoints - cameras.image_size[:, None] / 2
        self.R, t = cameras.R.copy(), cameras.t + cameras.R @ self.middle
        self.lens = np.column_stack(
            [t[:, :2], np.log(t[:, 2].clip(0.5)), np.log(cameras.K[:, 0, 0]), cameras.distortion[:, 0]]
        )
        self.prior = np.column_stack([self.lens[:, :4], np.full(self.views, -0.04)])
        depth = (self.guess.mean(1) @ self.R[:, 2].T + t[:, 2]).clip(0.5)
        self.metres = depth / cameras.K[:, 0, 0]  # [F, V], for each pixel. It stays fixed, or shrinking would pay.
        self.confidence = confidence / max(confidence[confidence > 0].mean(), 1e-6)
        rigid = [(name, PARENT[name]) for name in names if name.endswith(("elbow", "wrist", "knee", "ankle"))]
        rigid = [bone for bone in (*rigid, ("left_hip", "right_hip")) if set(bone) <= set(names)]
        self.bones = np.array([[names.index(end) for end in bone] for bone in rigid], np.int64).reshape(-1, 2)
        self.lengths = np.median(np.linalg.norm(np.diff(self.guess[:, self.bones], axis=2), axis=-1)[..., 0], 0)
        self.worth = max(min(1.0, seconds / _MEMORY), 1 / len(guess))
        self.misses, self.ties = np.zeros(confidence.shape), np.zeros((self.views, self.views))

    def solve(self, steps: int) -> Adjusted:
        for step in range(steps):
            covariance = self._step()
            if step == steps - 3:
                self._tie_lenses(covariance)
        K, distortion = np.tile(np.eye(3), (self.views, 1, 1)), np.zeros((self.views, 5))
        K[:, [0, 1], [0, 1]], K[:, :2, 2] = np.exp(self.lens[:, 3:4]), self.start.image_size / 2
        distortion[:, 0], distortion[:, 1] = self.lens[:, 4], self.lens[:, 4] ** 2
        t = np.column_stack([self.lens[:, :2], np.exp(self.lens[:, 2])]) - self.R @ self.middle
        turns = (_UNKNOWNS * np.flatnonzero(self.confidence.any((0, 2)))[:, None] + np.arange(3)).ravel()
        spread = math.sqrt(covariance[turns, turns].mean())
        return Adjusted(Cameras(K, distortion, self.R, t, self.start.image_size), self.misses, spread)

    def _step(self) -> np.ndarray:
        """One reweighted Gauss–Newton step. Returns the covariance of what all frames share."""
        (frames, count), shared = self.joints.shape[:2], _UNKNOWNS * self.views + len(self.bones)
        seen, view = self.confidence > 0, (self.joints, self.R, self.lens, self.pixels, self.metres)
        _misses(*view, self.misses)
        noise = max(np.median(self.misses[seen]), 0.004)
        # A frame in which most of a view's joints are far off shows somebody else, so its near ones are luck.
        typical = np.where(seen, np.log(self.misses + 0.2 * noise), 0).sum(2) / seen.sum(2).clip(1)
        doubt = 1 + (np.exp(typical)[..., None] / (3 * noise)) ** 4
        weights = self.confidence * (_TAILS + 2) / (_TAILS * noise**2 + self.misses**2) / doubt

        own = np.tile(
            np.kron(np.eye(count) - 1 / count, np.eye(3)) / _POSE_SPREAD**2 + 1e-2 * np.eye(3 * count), (frames, 1, 1)
        )
        coupling, common, pull = np.zeros((frames, 3 * count, shared + 1)), np.zeros((shared, shared)), np.zeros(shared)
        coupling[..., -1] = (self.guess - self.joints).reshape(frames, -1) @ own[
            0
        ]  # The last column is the right side.
        _add_keypoints(*view, weights, own, coupling, common, pull)
        _add_bones(self.joints, self.bones, self.lengths, _BONE_SPREAD**-2, own, coupling, common, pull)
        solved = np.linalg.solve(own, coupling)
        reduced = coupling[..., :-1].reshape(-1, shared).T @ solved.reshape(-1, shared + 1)
        common, pull = self.worth * (common - reduced[:, :-1]), self.worth * (pull - reduced[:, -1])
        self._add_priors(common, pull)
        covariance = np.linalg.inv(common)
        change = covariance @ pull
        cameras = change[: _UNKNOWNS * self.views].reshape(self.views, _UNKNOWNS)
        change *= min(1.0, 0.35 / max(np.abs(cameras[:, [0, 1, 2, 5, _FOCAL]]).max(), 1e-9))

        self.joints += (solved[..., -1] - solved[..., :-1] @ change).reshape(self.joints.shape).clip(-1, 1)
        self.R = Rotation.from_rotvec(cameras[:, :3]).as_matrix() @ self.R
        self.lens += cameras[:, 3:]
        self.lens[:, 4] = self.lens[:, 4].clip(-0.5, 0.3)
        self.lengths += change[_UNKNOWNS * self.views :]
        self._restore_size()
        return covariance

    def _restore_size(self) -> None:
        """Keypoints say nothing of the world's size, while smaller bones vary less; so it would shrink."""
        found, wanted = (np.linalg.norm(x - x.mean(1, keepdims=True), axis=-1) for x in (self.joints, self.guess))
        size = float(np.median((wanted + 1e-3) / (found + 1e-3)))
        self.joints *= size
        self.lengths *= size
        self.lens[:, :2] *= size
        self.lens[:, 2] += math.log(size)

    def _add_priors(self, common: np.ndarray, pull: np.ndarray) -> None:
        stiffness = np.array([4, 4, 4, 0.2, 0.2, 0.2, _FOCAL_SPREAD**-2, _K1_SPREAD**-2])
        diagonal = np.r_[np.tile(stiffness, self.views), np.ones(len(self.bones))]
        common[np.diag_indices_from(common)] += diagonal
        pull[: _UNKNOWNS * self.views] += (np.pad(self.prior - self.lens, ((0, 0), (3, 0))) * stiffness).ravel()
        for unknown in (_FOCAL, _K1):
            at = _UNKNOWNS * np.arange(self.views) + unknown
            common[np.ix_(at, at)] += self.ties
            pull[at] -= self.ties @ self.lens[:, unknown - 3]

    def _tie_lenses(self, covariance: np.ndarray) -> None:
        """People often use cameras of one kind. Those of one image size share a lens, unless the data say otherwise."""
        sizes, used = np.sort(self.start.image_size), self.confidence.any((0, 2))
        for size in np.unique(sizes[used], axis=0):
            alike = np.flatnonzero(used & (np.abs(sizes - size) <= 0.01 * size).all(1))
            if len(alike) < 2 or self.ties[alike].any():
                continue
            at, contrasts = _UNKNOWNS * alike + _FOCAL, np.diff(np.eye(len(alike)), axis=0)
            gaps = contrasts @ self.lens[alike, 3]
            spread = contrasts @ covariance[np.ix_(at, at)] @ contrasts.T
            if gaps @ np.linalg.solve(spread, gaps) < _TIE_TEST * len(gaps):
                self.ties[np.ix_(alike, alike)] = (np.eye(len(alike)) - 1 / len(alike)) / _TIED_SPREAD**2


@kernel
def _see(joint: tuple, R: np.ndarray, lens: np.ndarray, distance: float, focal: float) -> tuple:
    """A joint in a camera's axes; its inverse depth, its place at depth 1, the radial factor, and its pixel."""
    turned = into((point(R, 0), point(R, 1), point(R, 2)), joint)
    x, y, z = add(turned, (lens[0], lens[1], distance))
    inverse = 1 / max(z, 0.2)
    x, y = x * inverse, y * inverse
    bend = lens[4] * (x * x + y * y)
    radial = 1 + bend + bend * bend  # With k2 = k1², the lens never folds back.
    return turned, inverse, x, y, radial, focal * radial * x, focal * radial * y


@kernel
def _misses(
    joints: np.ndarray, R: np.ndarray, lens: np.ndarray, pixels: np.ndarray, metres: np.ndarray, out: np.ndarray
) -> None:
    for v in range(len(R)):
        distance, focal = math.exp(lens[v, 2]), math.exp(lens[v, 3])
        for f, j in np.ndindex(joints.shape[:2]):
            u, w = _see(point(joints[f], j), R[v], lens[v], distance, focal)[-2:]
            out[f, v, j] = math.sqrt((pixels[f, v, j, 0] - u) ** 2 + (pixels[f, v, j, 1] - w) ** 2) * metres[f, v]


@kernel
def _add_keypoints(
    joints: np.ndarray,
    R: np.ndarray,
    lens: np.ndarray,
    pixels: np.ndarray,
    metres: np.ndarray,
    weights: np.ndarray,
    own: np.ndarray,
    coupling: np.ndarray,
    common: np.ndarray,
    pull: np.ndarray,
) -> None:
    for v in range(len(R)):
        distance, focal, axes = (
            math.exp(lens[v, 2]),
            math.exp(lens[v, 3]),
            (point(R[v], 0), point(R[v], 1), point(R[v], 2)),
        )
        for f, j in np.ndindex(joints.shape[:2]):
            turned, inverse, x, y, radial, u, w = _see(point(joints[f], j), R[v], lens[v], distance, focal)
            r2, weight = x * x + y * y, weights[f, v, j] * metres[f, v] ** 2
            growth = 1 + 2 * lens[v, 4] * r2
            for axis in range(2 * (weight > 0)):
                at, pixel = (y, w) if axis else (x, u)
                bend = 2 * lens[v, 4] * growth * at
                dx, dy = radial * (1 - axis) + bend * x, radial * axis + bend * y
                slope = scale((dx, dy, -dx * x - dy * y), focal * inverse)  # Of the pixel, by the joint in camera axes.
                by_camera = (
                    *cross(turned, slope),
                    slope[0],
                    slope[1],
                    slope[2] * distance,
                    pixel,
                    focal * at * r2 * growth,
                )
                by_joint, gap = out_of(axes, slope), pixels[f, v, j, axis] - pixel
                for a in range(3):
                    coupling[f, 3 * j + a, -1] += weight * by_joint[a] * gap
                    for b in range(3):
                        own[f, 3 * j + a, 3 * j + b] += weight * by_joint[a] * by_joint[b]
                    for b in range(_UNKNOWNS):
                        coupling[f, 3 * j + a, _UNKNOWNS * v + b] += weight * by_joint[a] * by_camera[b]
                for a in range(_UNKNOWNS):
                    pull[_UNKNOWNS * v + a] += weight * by_camera[a] * gap
                    for b in range(_UNKNOWNS):
                        common[_UNKNOWNS * v + a, _UNKNOWNS * v + b] += weight * by_camera[a] * by_camera[b]


@kernel
def _add_bones(
    joints: np.ndarray,
    bones: np.ndarray,
    lengths: np.ndarray,
    weight: float,
    own: np.ndarray,
    coupling: np.ndarray,
    common: np.ndarray,
    pull: np.ndarray,
) -> None:
    for f, bone in np.ndindex(len(joints), len(bones)):
        span, at = (
            sub(point(joints[f], bones[bone, 0]), point(joints[f], bones[bone, 1])),
            len(pull) - len(bones) + bone,
        )
        direction, gap = scale(span, 1 / max(length(span), 1e-6)), lengths[bone] - length(span)
        common[at, at] += weight
        pull[at] -= weight * gap
        for a in range(6):
            row, slope = 3 * bones[bone, a // 3] + a % 3, direction[a % 3] * (1 - 2 * (a // 3))
            coupling[f, row, -1] += weight * slope * gap
            coupling[f, row, at] -= weight * slope
            for b in range(6):
                own[f, row, 3 * bones[bone, b // 3] + b % 3] += weight * slope * direction[b % 3] * (1 - 2 * (b // 3))
