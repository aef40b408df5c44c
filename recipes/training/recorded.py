"""Training on a data set's own detections, and fitting noise models to them."""

import statistics
from collections.abc import Sequence

import numpy as np

from camenv import DapsaNoise, InputError, MvcpsaNoise, Recording
from camenv.body.landmarks import place
from camenv.body.skeleton import indices, select_joints
from camenv.geometry.cameras import rows_to_arrays
from camenv.scene.noise import Noise
from zoo.poseirm.network import JOINTS

_MOST_FRAMES = 20_000  # That a noise model is fitted to.


def _detections(recording: Recording, frames: np.ndarray | slice) -> np.ndarray:
    """[T, V, 17, 3], with zeros for the joints that the detector lacks."""
    assert recording.detections is not None
    return select_joints(recording.detections[frames], recording.names, JOINTS)


def draw_recorded(
    recordings: Sequence[Recording], rng: np.random.Generator, clips: np.ndarray, frames: int, views: int, fps: float
) -> dict[str, np.ndarray]:
    """A batch like `env.sample`'s. Samples with one number in `clips` are one window, through views drawn anew."""
    lengths = np.array([len(recording.clip.joints) for recording in recordings])
    owners = rng.choice(len(recordings), clips.max() + 1, p=lengths / lengths.sum())
    starts, views, samples = rng.random(len(owners)), min(views, *(len(x.cameras or ()) for x in recordings)), []
    for clip in clips:
        recording, last = recordings[owners[clip]], lengths[owners[clip]] - 1
        assert recording.cameras is not None
        steps = (np.arange(frames) * recording.clip.fps / fps).round().astype(int)
        at, chosen = (
            (int(starts[clip] * max(last - steps[-1], 0)) + steps).clip(0, last),
            rng.permutation(len(recording.cameras))[:views],
        )
        joints = place(recording.truth.joints[at], recording.truth.names, JOINTS)
        samples.append((_detections(recording, at)[:, chosen], joints, recording.cameras.rows()[chosen]))
    detections, joints, rows = map(np.stack, zip(*samples))
    batch = {key: np.array(value) for key, value in rows_to_arrays(rows).items()}
    batch["image_size"] = batch["image_size"].astype(np.int64)
    return batch | {
        "keypoints": detections[..., :2].copy(),
        "confidence": detections[..., 2].clip(0, 1),
        "joints": joints,
    }


def fit_noise(kind: str, recordings: Sequence[Recording]) -> Noise:
    """DAPSA or MVCPSA, fitted to the takes that share the commonest rig. Joints that were not detected get the mean."""
    rigs = [hash(recording.cameras.rows().tobytes()) for recording in recordings if recording.cameras]
    commonest = statistics.mode(rigs)
    alike = [recording for recording, rig in zip(recordings, rigs) if rig == commonest]
    first, part = alike[0], slice(0, _MOST_FRAMES // len(alike) + 1)
    assert first.cameras is not None
    if kind == "mvcpsa" and len(first.cameras) < 2:
        raise InputError("mvcpsa triangulates, and this data set has one camera; --set noise=dapsa")
    names = [name for name in JOINTS if name in first.names and name in first.truth.names]
    seen = np.concatenate([_detections(x, part)[:, :, indices(JOINTS, names)] for x in alike])
    truth = np.concatenate([x.truth.joints[part, indices(x.truth.names, names)] for x in alike])
    arguments = seen[..., :2], truth, first.cameras
    order = [names.index(name) if name in names else len(names) for name in JOINTS]
    if kind == "dapsa":
        model = DapsaNoise.fit(*arguments, joints=names, confidence=seen[..., 2])
        return DapsaNoise(JOINTS, *(np.r_[x, np.median(x)][order] for x in (model.dof, model.scale)))
    errors = MvcpsaNoise.fit(*arguments, joints=names, confidence=seen[..., 2], fps=first.clip.fps).errors
    return MvcpsaNoise(JOINTS, np.concatenate([errors, errors.mean(1, keepdims=True)], 1)[:, order], first.clip.fps)
