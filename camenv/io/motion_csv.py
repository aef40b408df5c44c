"""Motion as a table for spreadsheets."""

import os

import numpy as np

from camenv.body.clips import Clip
from camenv.io.atomic import atomic_write


def write_csv(path: str | os.PathLike, clip: Clip) -> None:
    """`frame`, `time`, then `left_wrist_x` and so on, in metres with z up. A clip's names hold no punctuation."""
    numbers, titles = np.arange(len(clip.joints)), [f"{name}_{axis}" for name in clip.names for axis in "xyz"]
    table = np.column_stack([numbers, numbers / clip.fps, clip.joints.reshape(len(numbers), -1)])
    with atomic_write(path) as file:
        file.write(",".join(["frame", "time", *titles]).encode() + b"\n")
        np.savetxt(file, table, ["%d", "%.6f", *["%.5f"] * len(titles)], ",")
