"""Each camera's detections, from files or by running a detector on its video."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from threading import Event

from tqdm import tqdm

from camenv import Detections, InputError, read_detections
from camenv.errors import whole_number
from camenv.geometry.cameras import MAX_VIEWS
from recipes.video.detect import detect_video
from recipes.video.detectors import Detector
from recipes.video.frames import SUFFIXES


def is_video(path: str | os.PathLike) -> bool:
    return Path(path).suffix.lower() in SUFFIXES


def read_sources(
    paths: Sequence[str | os.PathLike], detector: Callable[[], Detector], kept: Path | None
) -> list[Detections]:
    """Videos are worked on side by side. `kept` is the folder for their detections."""
    whole_number("the number of cameras", len(paths), 1, MAX_VIEWS)
    files = [Path(path).expanduser() for path in paths]
    if twice := [file for i, file in enumerate(files) if file.resolve() in map(Path.resolve, files[:i])]:
        raise InputError(f"{twice[0]}: is given twice; give each camera once")
    others = tqdm([file for file in files if not is_video(file)], "reading", leave=False, disable=None)
    found, stop = {file: read_detections(file) for file in others}, Event()
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        jobs = {pool.submit(detect_video, file, detector, kept, stop): file for file in files if is_video(file)}
        try:
            found |= {jobs[job]: [job.result()] for job in as_completed(jobs)}
        finally:  # After an error or Ctrl-C, the other videos stop too.
            stop.set()
            pool.shutdown(cancel_futures=True)
    views = [view for file in files for view in found[file]]
    whole_number("the number of cameras", len(views), 1, MAX_VIEWS)
    return views
