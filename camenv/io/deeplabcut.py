"""DeepLabCut's CSV: header rows for individuals, body parts and coordinates, then a row for each frame."""

from pathlib import Path

import numpy as np

from camenv.errors import InputError
from camenv.io.reading import last_number, read_text, reading
from camenv.io.sightings import MAX_JOINTS, MAX_PEOPLE, Detections
from camenv.io.table import Row, read_rows, to_numbers

_AXES = ("x", "y", "likelihood")


def read_deeplabcut(path: Path) -> Detections:
    with reading(path, "DeepLabCut CSV"):
        if not (rows := read_rows(text := read_text(path), "bodyparts")):
            raise InputError("it has no 'bodyparts' row, so it is not DeepLabCut's CSV")
        header: dict[str, list[str]] = {}
        for _, row in rows:
            header[next(filter(str.strip, row)).strip().lower()] = [cell.strip() for cell in row]
            if "coords" in header:
                break
        columns, slots, names = _columns(header)
        frames, values, row = [], [], []
        for line, row in rows:
            if row[0].strip().lower() not in header:  # Joined files repeat their header.
                frames.append(_frame_number((line, row[: columns[0]])))
                values.append(to_numbers((line, row), columns))
        if len(row) <= columns[-1] and not text.endswith("\n"):
            raise InputError(f"its last row has {len(row)} of {columns[-1] + 1} cells, so it was cut short")
        if not frames:
            raise InputError("it has a header and no frames; export it again")
        _check_repeats(frames, np.array(values))
        people = np.full((len(frames), slots[0].max() + 1, len(names), 3), np.nan, np.float32)
        people[..., 2] = 1  # Label files have no likelihood.
        people[:, *slots] = values
        once = np.unique(frames, return_index=True)[1]
        numbers = np.array(frames)[once].repeat(people.shape[1])
        return Detections.from_arrays(path, numbers, people[once].reshape(-1, len(names), 3), names=names)


def _columns(header: dict[str, list[str]]) -> tuple[list[int], np.ndarray, list[str]]:
    """The columns that hold keypoints; the individual, joint and axis of each [3, columns]; and the joints' names."""
    axes = [cell.lower() for cell in header["coords"]]
    owners, parts = (_carry_on(header.get(key, []), len(axes)) for key in ("individuals", "bodyparts"))
    # The individual called 'single' holds the points that belong to nobody.
    columns = [i for i, axis in enumerate(axes) if axis in _AXES and owners[i].lower() != "single"]
    if not columns:
        raise InputError("its 'coords' row has no x or y")
    individuals, names = (list(dict.fromkeys(cells[i] for i in columns)) for cells in (owners, parts))
    if len(individuals) > MAX_PEOPLE or len(names) > MAX_JOINTS:
        raise InputError(f"it has more than {MAX_PEOPLE} individuals or {MAX_JOINTS} body parts")
    slots = [(individuals.index(owners[i]), names.index(parts[i]), _AXES.index(axes[i])) for i in columns]
    if len(set(slots)) < len(slots):
        raise InputError("its header names a body part twice")
    return columns, np.array(slots).T, names


def _carry_on(cells: list[str], count: int) -> list[str]:
    """A spreadsheet's merged cell is saved once, followed by empty ones."""
    filled = [""]
    for i in range(count):
        filled.append(cells[i] if i < len(cells) and cells[i] else filled[-1])
    return filled[1:]


def _frame_number(row: Row) -> int:
    """A number, or an image's name that ends in one."""
    cell = next((cell.strip() for cell in reversed(row[1]) if cell.strip()), "")
    if cell[-1:].isdigit() and cell[:1].isdigit():
        if (value := to_numbers((row[0], [cell]), [0])[0]) == int(value):
            return int(value)
    elif (number := last_number(Path(cell).stem)) is not None:
        return number
    raise InputError(f"line {row[0]} starts with {cell[:40]!r}, where a frame's number should be")


def _check_repeats(frames: list[int], values: np.ndarray) -> None:
    _, first, groups = np.unique(frames, return_index=True, return_inverse=True)
    if not (same := np.isclose(values, values[first[groups]], equal_nan=True).all(1)).all():
        raise InputError(f"frame {frames[same.argmin()]} has two different rows; keep one take in a file")
