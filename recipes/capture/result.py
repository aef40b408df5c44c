"""A finished capture, and the files that it is saved as."""

import os
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm

import camenv
from camenv import Cameras, Clip
from camenv.geometry.cameras import rows_to_arrays
from camenv.io.motion import write_plain
from recipes.capture.advice import ViewReport
from recipes.capture.report import write_report
from recipes.capture.sources import is_video
from recipes.outputs import all_or_none
from recipes.video.overlay import write_overlay
from zoo import LiftResult

MOTION, CAMERAS, REPORT = "motion.npz", "cameras.toml", "report.html"
FILES = (MOTION, "motion.csv", "motion.trc", "motion.c3d", "motion.bvh", CAMERAS, REPORT)


@dataclass(frozen=True, eq=False)
class Capture:
    clip: Clip  # At the first camera's frames; metres, z up, on the floor.
    cameras: Cameras
    views: list[ViewReport]
    notes: list[str]  # What was assumed or repaired.
    result: LiftResult  # The lifter's own, with its uncertainty if it has one.

    def save(self, out: str | os.PathLike, force: bool = False, overlay: bool = False) -> None:
        """Write `FILES` into a folder, and with `overlay` each video with the result drawn on it."""
        videos = {f"overlay-{v + 1}.mp4": v for v, view in enumerate(self.views) if overlay and is_video(view.source)}
        with all_or_none(Path(out).expanduser(), [*FILES, *videos], force) as folder:
            for name in tqdm(FILES, "writing", leave=False, disable=None):
                self._write(folder / name)
            for name, v in videos.items():
                view, camera = self.views[v], None if self.views[v].left_out else self.cameras[v]
                write_overlay(Path(view.source), folder / name, self.clip, camera, view.times)

    def _write(self, path: Path) -> None:
        if path.name == MOTION:
            starts = [view.start for view in self.views]
            write_plain(path, self.clip, offsets=starts, **rows_to_arrays(self.cameras.rows()))
        elif path.name == CAMERAS:
            camenv.write_calibration(path, self.cameras, [view.name for view in self.views])
        elif path.name == REPORT:
            write_report(
                path, self.clip, self.cameras, self.views, self.notes, getattr(self.result, "uncertainty", None)
            )
        else:
            camenv.save_motion(path, self.clip)
