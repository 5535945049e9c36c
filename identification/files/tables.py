"""Tables as spreadsheets save them, and CSV that they may safely open."""

import csv
import io
import math
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dfi.errors import InputError
from dfi.media.images import read_bytes
from identification.files import workbooks

_Rows = Iterator[tuple[int, list[str]]]
_HEADER_WITHIN = 20  # rows


class TableError(InputError):
    """A table cannot be read."""


@dataclass(frozen=True)
class Table:
    """A table's rows by column, each with its line number.

    A column is called by its heading in lower case, with underscores for spaces.
    """

    headings: dict[str, str]  # as they were written
    rows: list[tuple[int, dict[str, str]]]


def read(path: Path, key_columns: Collection[str]) -> list[tuple[int, dict[str, str]]]:
    """Read the rows below the first one that has any of `key_columns`."""
    return load(path, lambda column: column in key_columns, " or ".join(key_columns)).rows


def load(path: Path, is_key: Callable[[str], bool], wanted: str) -> Table:
    """Read a CSV or .xlsx file. Its header is the first row with a key column, as `wanted` says."""
    suffix = path.suffix.lower()
    if suffix in {".xls", ".ods", ".numbers"}:
        raise TableError(f'{suffix} files cannot be read. Save it as .xlsx or "CSV UTF-8".')
    readings = _from_workbook if suffix in {".xlsx", ".xlsm"} else _from_text
    for header, rows in readings(read_bytes(path)):
        if any(is_key(_column(heading)) for heading in header):
            return _named(header, [(number, row) for number, row in rows if any(row)])
    raise TableError(f"No header row with a column named {wanted}.")


def _from_workbook(data: bytes) -> Iterator[tuple[list[str], _Rows]]:
    """Yield each row that may be the header, with the rows below it."""
    for sheet in workbooks.sheets(data):
        for start, header in enumerate(sheet[:_HEADER_WITHIN], 1):
            # A cell beside a workbook's table is a remark, not a sign of shifted columns.
            yield header, enumerate((row[: len(header)] for row in sheet[start:]), start + 1)


def _from_text(data: bytes) -> Iterator[tuple[list[str], _Rows]]:
    """Yield each line that may be the header, with the rows below it."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise TableError('Not UTF-8 text. Save it as "CSV UTF-8".') from None
    if "\0" in text:
        raise TableError('Not plain text. Save it as "CSV UTF-8".')
    lines = io.StringIO(f"{text}\n", newline="").readlines()
    for start, line in enumerate(lines[:_HEADER_WITHIN]):
        rows = _parsed(lines, start, delimiter=max(",;\t|", key=line.count))
        try:
            _, header = next(rows)
        except TableError:  # a title with a stray quote
            continue
        yield header, rows


def _parsed(lines: list[str], start: int, delimiter: str) -> _Rows:
    """Yield the rows from a line on, refusing a quote that swallows the lines after it."""
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    reader = parse(lines[start:])
    first = start
    try:
        for row in reader:
            last = start + reader.line_num
            if any("\n" in cell or "\r" in cell for cell in row):
                list(parse(lines[first:last], strict=True))
            yield first + 1, [cell.strip() for cell in row]
            first = last
    except csv.Error:
        raise TableError(f"Line {first + 1} has a quote that is not closed.") from None


def _column(heading: str) -> str:
    return re.sub(r"[\s.-]+", "_", heading.lower())


def _named(headings: list[str], rows: list[tuple[int, list[str]]]) -> Table:
    header = [_column(heading) for heading in headings]
    if twice := next((name for name in header if name and header.count(name) > 1), None):
        raise TableError(f"Two columns are named {twice}.")
    for number, row in rows:
        if any(row[len(header) :]):
            raise TableError(f"Line {number} has more cells than the header.")
    return Table(
        {column: heading for column, heading in zip(header, headings, strict=True) if column},
        [(number, dict(zip(header, row, strict=False))) for number, row in rows],
    )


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
