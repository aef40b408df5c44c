"""Delimited text as spreadsheets save it: any usual separator, decimal commas, titles and empty rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

import numpy as np

from camenv.errors import InputError

Row = tuple[int, list[str]]  # The line's number, and its cells.
_MISSING = {"", "na", "n/a", "#n/a", "null", "none", "-"}


def read_rows(text: str, keyword: str) -> Iterator[Row] | None:
    """The rows that are not empty, split at whatever follows the cell `keyword`; None if no line starts with it."""
    if not (found := re.search(rf'(?im)^[ ,;\t|"]*{re.escape(keyword)}[ "]*([,;\t|])', text[: 2**20])):
        return None
    reader = csv.reader(io.StringIO(text), delimiter=found[1], skipinitialspace=True)
    return ((reader.line_num, row) for row in reader if any(map(str.strip, row)))


def find_row(rows: Iterator[Row], keyword: str) -> tuple[int, list[str]]:
    """Pass over rows up to the one whose first filled cell is `keyword`. Returns that cell's column, and the cells."""
    for _, row in rows:
        cells = [cell.strip() for cell in row]
        first = next(i for i, cell in enumerate(cells) if cell)
        if cells[first].lower() == keyword:
            return first, cells
    raise InputError(f"its header has no row that starts with {keyword!r}")


def to_numbers(row: Row, columns: Iterable[int]) -> np.ndarray:
    """Some cells of a row; NaN where they are empty or absent."""
    line, cells = row
    chosen = [cells[i] if i < len(cells) else "" for i in columns]
    try:
        return np.array(chosen, float)
    except ValueError:
        return np.array([_number(cell, line) for cell in chosen])


def _number(cell: str, line: int) -> float:
    try:
        return np.nan if cell.strip().lower() in _MISSING else float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        raise InputError(f"line {line} has {cell[:40]!r} where a number should be") from None
