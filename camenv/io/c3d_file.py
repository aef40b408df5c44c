"""C3D, through the `c3d` library."""

import os
import struct
import warnings
from pathlib import Path

import c3d
import numpy as np

from camenv.body.clips import Clip
from camenv.errors import InputError
from camenv.io.atomic import atomic_write
from camenv.io.mocap import UNITS, find_joints, to_clip
from camenv.io.reading import reading


def read_c3d(path: Path) -> Clip:
    with reading(path, "C3D"), path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        try:  # The library warns of absent analog data and of an early end, and asserts the rest.
            reader = c3d.Reader(file)
            found = find_joints([str(label).strip() for label in reader.point_labels[: reader.point_used]])
            frames = np.array([points[list(found.values()), :4] for _, points, _ in reader.read_frames()])
        except (AssertionError, NameError, OSError, struct.error) as error:
            raise ValueError(error) from None
        if len(frames) < max(reader.frame_count, 1):
            raise InputError(f"it ends in frame {len(frames):,} of {reader.frame_count:,}, so it was cut short")
        points = np.where((frames[..., 3:] < 0) | ~frames[..., :3].any(-1, keepdims=True), np.nan, frames[..., :3])
        unit = (stated := reader.get("POINT:UNITS")) and UNITS.get(stated.string_value.strip().lower())
        return to_clip(dict(zip(found, points.swapaxes(0, 1))), reader.point_rate, up=2, unit=unit)


def write_c3d(path: str | os.PathLike, clip: Clip) -> None:
    """In millimetres with z up, as is usual."""
    writer, frames = c3d.Writer(point_rate=clip.fps, point_units="mm"), np.empty((len(clip.joints), 2), object)
    for frame, points in zip(frames, np.pad(1000 * clip.joints, ((0, 0), (0, 0), (0, 2)))):
        frame[0], frame[1] = points, np.empty((0, 0))
    writer.add_frames(frames)
    writer.set_point_labels([name.encode("ascii", "replace").decode()[:64] for name in clip.names])
    writer.set_screen_axis("+X", "+Z")
    with atomic_write(path) as file, warnings.catch_warnings(action="ignore"):  # Of absent analog data.
        writer.write(file)
