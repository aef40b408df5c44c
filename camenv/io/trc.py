"""TRC: OpenSim's table of markers."""

import os
from pathlib import Path

import numpy as np

from camenv.body.clips import Clip
from camenv.errors import InputError
from camenv.io.atomic import atomic_write
from camenv.io.mocap import UNITS, find_joints, to_clip
from camenv.io.reading import read_text, reading
from camenv.io.table import find_row, read_rows, to_numbers

_FACTS = ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units"]
_FACTS += ["OrigDataRate", "OrigDataStartFrame", "OrigNumFrames"]


def read_trc(path: Path) -> Clip:
    with reading(path, "TRC"):
        if not (rows := read_rows(text := read_text(path), "DataRate")):
            raise InputError("it has no 'DataRate' row, so it is not TRC")
        keys = {key.lower(): i for i, key in enumerate(find_row(rows, "datarate")[1])}
        if not (facts := next(rows, None)):
            raise InputError("it ends within its header, so it was cut short")
        fps, promised = to_numbers(facts, (keys["datarate"], keys["numframes"]))
        first, cells = find_row(rows, "frame#")
        found = find_joints([cell for cell in cells[first + 2 :] if cell])
        columns = [first] + [first + 2 + 3 * i + axis for i in found.values() for axis in range(3)]
        body = [row for row in rows if len(row[1]) > first and row[1][first].strip()]
        values = np.array([to_numbers(row, columns) for row in body])
        whole = body and (len(body[-1][1]) > max(columns) or text.endswith("\n"))
        if not whole or np.ptp(values[:, 0]) + 1 < promised:
            raise InputError(f"it ends after {len(body):,} of {promised:,.0f} frames, so it was cut short")
        numbers, once = np.unique(values[:, 0], return_index=True)
        if not numbers[-1] - numbers[0] < 10 * len(numbers):
            raise InputError(f"its {len(numbers):,} frames are numbered from {numbers[0]:g} to {numbers[-1]:g}")
        points = np.full((int(numbers[-1] - numbers[0]) + 1, len(found), 3), np.nan)
        points[(numbers - numbers[0]).astype(int)] = values[once, 1:].reshape(len(once), -1, 3)
        points[~points.any(-1)] = np.nan  # Some writers mark a gap with zeros.
        unit = UNITS.get(facts[1][keys["units"]].strip().lower())
        return to_clip(dict(zip(found, points.swapaxes(0, 1))), fps, up=1, unit=unit)


def write_trc(path: str | os.PathLike, clip: Clip) -> None:
    """In metres with y up: the world's (x, y, z) is written as (y, z, x)."""
    frames, count, rate = len(clip.joints), len(clip.names), f"{clip.fps:.9g}"
    header: list[list] = [
        ["PathFileType", "4", "(X/Y/Z)", "motion.trc"],
        _FACTS,
        [rate, rate, frames, count, "m", rate, 1, frames],
        ["Frame#", "Time", *(cell for name in clip.names for cell in (name, "", ""))],
        ["", "", *(f"{axis}{j}" for j in range(1, count + 1) for axis in "XYZ")],
        [],
    ]
    numbers = np.arange(frames)
    table = np.column_stack([numbers + 1, numbers / clip.fps, np.roll(clip.joints, -1, -1).reshape(frames, -1)])
    with atomic_write(path) as file:
        file.write("".join("\t".join(map(str, row)) + "\n" for row in header).encode())
        np.savetxt(file, table, ["%d", "%.6f", *["%.5f"] * 3 * count], "\t")
