"""Running a detector over a video, once."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from threading import Event

import numpy as np

from camenv import Detections, InputError
from camenv.io.npz import read_npz, write_npz
from recipes.video.detectors import Detector, names_of, people_in
from recipes.video.frames import read_frames

FORMAT_VERSION = 1
_KEYS = ("frames", "people", "names", "times", "image_size")


def detect_video(path: Path, make: Callable[[], Detector], kept: Path | None, stop: Event) -> Detections:
    """In the folder `kept`, results are stored by the video's content and the detector's name, for later runs."""
    if not path.is_file():
        raise InputError(f"{path}: no such file")
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256")
    digest.update(f"{make.__module__}:{getattr(make, '__qualname__', make)}".encode())
    store = kept and kept / f"{digest.hexdigest()[:24]}.npz"
    if store and store.exists():
        with read_npz(store, FORMAT_VERSION, _KEYS) as arrays:
            return _detections(path, **arrays)
    arrays = _run(path, make(), stop)
    if store:
        write_npz(store, FORMAT_VERSION, **arrays)
    return _detections(path, **arrays)


def _run(path: Path, detector: Detector, stop: Event) -> dict[str, np.ndarray]:
    names = names_of(detector)
    times: list[float] = []
    frames, people, size = [], [], None
    for time, image in read_frames(path):
        if stop.is_set():
            raise InterruptedError
        if (size := size or image.shape[1::-1]) != image.shape[1::-1]:
            raise InputError(f"{path}: changes its size or orientation at {time:.1f} s; cut it there")
        if times and time <= times[-1]:  # Some files repeat a frame's time.
            continue
        people += (found := people_in(detector, image))
        frames += [len(times)] * len(found)
        times.append(time)
    if not people:
        raise InputError(f"{path}: nobody was detected in any frame; leave this video out")
    return dict(zip(_KEYS, map(np.array, (frames, people, names, times, size))))


def _detections(
    path: Path, frames: np.ndarray, people: np.ndarray, names: np.ndarray, times: np.ndarray, image_size: np.ndarray
) -> Detections:
    times, fps, steps = times - times[0], 30.0, np.diff(times)
    if len(steps):  # Dropped frames do not count towards the rate.
        fps = 1 / steps[steps < 1.5 * np.median(steps)].mean()
        fps = next((x for x in (round(fps), round(fps) / 1.001) if abs(fps - x) < 3e-4 * fps), fps)
    facts = {"names": names.tolist(), "image_size": tuple(image_size.tolist()), "fps": fps, "times": times}
    return Detections.from_arrays(path, frames, people, np.arange(len(times)), **facts)
