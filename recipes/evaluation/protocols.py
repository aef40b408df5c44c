"""The tables that papers report on Human3.6M and TotalCapture."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from tqdm import tqdm

import camenv
from camenv import LAYOUTS, InputError, Recording
from camenv.body.skeleton import indices
from camenv.errors import one_of
from camenv.geometry.metrics import procrustes_errors
from camenv.io.datasets.totalcapture import SEEN_SUBJECTS
from zoo.record import Measurement

Trial = tuple[list[int], list[str]]  # The views to lift from, and the rows that the result counts in.


def _h36m(recording: Recording) -> Iterator[Trial]:
    yield [0, 1, 2, 3], [recording.action]


def _totalcapture(recording: Recording) -> Iterator[Trial]:
    people = "seen subjects" if recording.clip.subject in SEEN_SUBJECTS else "unseen subjects"
    for first, cameras in enumerate(("seen cameras (1, 3, 5, 7)", "unseen cameras (2, 4, 6, 8)")):
        yield list(range(first, 8, 2)), [f"{cameras}, {people}, {recording.action}", f"{cameras}, mean"]


PROTOCOLS: dict[str, tuple[Callable[[Recording], Iterator[Trial]], int, str]] = {
    "h36m": (_h36m, 4, "put data_2d_h36m_cpn_ft_h36m_dbb.npz beside data_3d_h36m.npz"),
    "totalcapture": (_totalcapture, 8, "put your detector's detections.npz beside each gt_skel_gbl_pos.txt"),
}


def measure_protocol(lifter: Any, protocol: str, path: str | os.PathLike) -> list[Measurement]:
    """Each row is a mean over frames. The last is the mean of the rows for actions, as in the papers."""
    trials, views, remedy = PROTOCOLS[one_of("protocol", protocol, PROTOCOLS)]
    recordings, rows = camenv.load_dataset(path, "test"), defaultdict(list)
    if any(x.detections is None or x.detections.shape[1] != views for x in recordings):
        raise InputError(f"{path}: the {protocol} protocol needs detections from {views} cameras; {remedy}")
    for recording in tqdm(recordings, protocol, unit="take", leave=False, disable=None):
        for chosen, titles in trials(recording):
            errors = _errors(lifter, recording, chosen)
            for title in titles:
                rows[title].append(errors)
    means = {title: np.hstack(rows[title]).mean(1) for title in sorted(rows, key=lambda x: x.replace("mean", "~"))}
    means["mean"] = np.mean([row for title, row in means.items() if not title.endswith("mean")], 0)
    metrics = "mpjpe_mm", "n_mpjpe_mm", "p_mpjpe_mm"
    return [
        Measurement(data=title, metric=key, value=x) for title, row in means.items() for key, x in zip(metrics, row)
    ]


def _errors(lifter: Any, recording: Recording, views: list[int]) -> np.ndarray:
    """[3, T]: pelvis-relative in each camera's axes; the same after each frame's scale; and after Procrustes."""
    assert recording.detections is not None and recording.cameras is not None
    seen, cameras, truth = recording.detections[:, views], recording.cameras[views], recording.truth
    options = {"joints": list(recording.names), "image_size": cameras.image_size, "fps": truth.fps}
    given = {"cameras": cameras} if getattr(lifter, "needs_cameras", False) else {}
    result = lifter.lift(seen[..., :2], seen[..., 2], **options, **given)
    names = [name for name in LAYOUTS["h36m17"] if name in truth.names and name in result.names]
    found, true = (np.asarray(x.joints)[:, indices(x.names, names)] for x in (result, truth))
    hips = indices(names, ("left_hip", "right_hip"))
    turns = (given.get("cameras") or result.cameras).R, cameras.R
    a, b = ((x - x[:, hips].mean(1, keepdims=True)) @ R.mT[:, None] for x, R in zip((found, true), turns))
    size = (a * b).sum((2, 3), keepdims=True) / (a * a).sum((2, 3), keepdims=True)
    plain, scaled = (np.linalg.norm(x - b, axis=-1).mean((0, 2)) for x in (a, size * a))
    return 1000 * np.array([plain, scaled, procrustes_errors(found, true).mean(1)])
