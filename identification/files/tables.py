"""CSV files as spreadsheets save them, and as they may safely open them."""

import csv
import io
import math
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path

from dfi.errors import InputError
from dfi.media.images import read_bytes

_HEADER_WITHIN = 20  # rows


class TableError(InputError):
    """A table cannot be read."""


def read(path: Path, key_columns: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """Read a table's rows, each with its line number.

    The header is the first row that has one of `key_columns`. Its names are lower-cased, with
    underscores for spaces.
    """
    try:
        text = read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise TableError('Not UTF-8 text. Save it as "CSV UTF-8".') from None
    if "\0" in text:
        raise TableError('Not plain text. Save it as "CSV UTF-8".')
    lines = io.StringIO(text, newline="").readlines()
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        delimiter = max(",;\t|", key=line.count)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        try:
            header = [re.sub(r"[\s.-]+", "_", cell.strip().lower()) for cell in next(reader)]
            if set(header) & set(key_columns):
                rows = [(start + reader.line_num, [cell.strip() for cell in row]) for row in reader]
                return _named(header, [(number, row) for number, row in rows if any(row)])
        except csv.Error as error:
            raise TableError(f"Line {start + reader.line_num}: {error}.") from None
    raise TableError(f"No header row with a column named {' or '.join(key_columns)}.")


def _named(
    header: list[str], rows: list[tuple[int, list[str]]]
) -> list[tuple[int, dict[str, str]]]:
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise TableError(f"Two columns are named {twice}.")
    for number, row in rows:
        if any(row[len(header) :]):
            raise TableError(f"Line {number} has more cells than the header.")
    return [(number, dict(zip(header, row, strict=False))) for number, row in rows]


def number(cell: str) -> float:
    """Parse a number with a decimal point or comma. An empty cell gives NaN."""
    if cell.lower() in {"", "na", "n/a", "#n/a", "nan", "null", "none", "-"}:
        return math.nan
    try:
        value = float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-"))
    except ValueError:
        value = math.inf
    if not math.isfinite(value):
        raise TableError(f"{cell!r} is not a number.")
    return value


def write(rows: Iterable[Sequence[object]]) -> str:
    """Write rows as CSV in which no text can be taken for a formula."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(map(_defused, row) for row in rows)
    return buffer.getvalue()


def _defused(cell: object) -> object:
    looks_like_formula = isinstance(cell, str) and re.match(r"\s*[=+\-@]", cell)
    return f"'{cell}" if looks_like_formula else cell
