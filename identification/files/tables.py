"""Tables as spreadsheets save them, and CSV that they may safely open."""

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

from dfi.errors import InputError
from dfi.media.images import read_bytes
from identification.files import workbooks

_Rows = Iterator[tuple[int, list[str]]]
_Reading = Callable[[], _Rows]  # each call begins again, at the row that is taken for the header
_HEADER_WITHIN = 20  # rows
_LONGEST_ROW = 200_000  # characters
_MAX_LINES = 1_100_000  # a spreadsheet may save all of its million empty rows
_TOO_MANY_ROWS = f"The table has more than {workbooks.MAX_ROWS:,} rows."


class TableError(InputError):
    """A table cannot be read."""


@dataclass(frozen=True)
class Table:
    """A table's rows by column, each with its line number.

    A column is called by its heading in lower case, with underscores for spaces.
    """

    headings: dict[str, str]  # as they were written
    rows: Iterator[tuple[int, dict[str, str]]]  # parsed as they are taken, and so only once


def read(path: Path, key_columns: Collection[str]) -> Iterator[tuple[int, dict[str, str]]]:
    """Read the rows below the first one that has any of `key_columns`."""
    return load(path, lambda column: column in key_columns, " or ".join(key_columns)).rows


def load(path: Path, is_key: Callable[[str], bool], wanted: str) -> Table:
    """Read a CSV or .xlsx file. Its header is the first row with a key column, as `wanted` says."""
    suffix = path.suffix.lower()
    if suffix in {".xls", ".ods", ".numbers"}:
        raise TableError(f'{suffix} files cannot be read. Save it as .xlsx or "CSV UTF-8".')
    readings = _from_workbook if suffix in {".xlsx", ".xlsm"} else _from_text
    for reading in readings(read_bytes(path)):
        _, header = next(reading())
        if any(is_key(_column(heading)) for heading in header):
            return _table(header, reading)
    raise TableError(f"No header row with a column named {wanted}.")


def _from_workbook(data: bytes) -> Iterator[_Reading]:
    """Yield a reading from each row that may be the header."""
    for sheet in workbooks.sheets(data):
        for start in range(min(len(sheet), _HEADER_WITHIN)):
            yield partial(_below, sheet, start)


def _below(sheet: list[list[str]], start: int) -> _Rows:
    # A cell beside a workbook's table is a remark, not a sign of shifted columns.
    return enumerate((row[: len(sheet[start])] for row in sheet[start:]), start + 1)


def _from_text(data: bytes) -> Iterator[_Reading]:
    """Yield a reading from each line that may be the header."""
    try:
        for count, _ in enumerate(_lines(data)):
            if count > _MAX_LINES:
                raise TableError(_TOO_MANY_ROWS)
    except UnicodeDecodeError:
        raise TableError('Not UTF-8 text. Save it as "CSV UTF-8".') from None
    if b"\0" in data:
        raise TableError('Not plain text. Save it as "CSV UTF-8".')
    for start, line in enumerate(islice(_lines(data), _HEADER_WITHIN)):
        reading = partial(_parsed, data, start, delimiter=max(",;\t|", key=line.count))
        try:
            next(reading())
        except TableError:  # a title with a stray quote
            continue
        yield reading


def _lines(data: bytes) -> Iterator[str]:
    """Decode a line at a time. The last gets a line break, so that an open quote holds one."""
    text = io.TextIOWrapper(io.BytesIO(data), "utf-8-sig", newline="")
    while line := text.readline(_LONGEST_ROW + 1):
        if len(line) > _LONGEST_ROW:
            raise TableError(f"A line has more than {_LONGEST_ROW:,} characters.")
        yield line if line.endswith(("\n", "\r")) else f"{line}\n"


def _parsed(data: bytes, start: int, delimiter: str) -> _Rows:
    """Yield the rows from a line on, refusing a quote that swallows the lines after it."""
    parse = partial(csv.reader, delimiter=delimiter, skipinitialspace=True)
    row_text = io.StringIO(newline="")

    def recorded_lines() -> Iterator[str]:
        for line in islice(_lines(data), start, None):
            row_text.write(line)
            if row_text.tell() > _LONGEST_ROW:
                raise csv.Error
            yield line

    reader = parse(recorded_lines())
    first = start
    try:
        for row in reader:
            row_text.seek(0)
            if any("\n" in cell or "\r" in cell for cell in row):
                list(parse(row_text, strict=True))
            row_text = io.StringIO(newline="")
            yield first + 1, [cell.strip() for cell in row]
            first = start + reader.line_num
    except csv.Error:
        raise TableError(f"Line {first + 1} has a quote that is not closed.") from None


def _column(heading: str) -> str:
    return re.sub(r"[\s.-]+", "_", heading.lower())


def _table(headings: list[str], reading: _Reading) -> Table:
    """Check every row, keeping none, and return the table that reads them again."""

    def rows() -> _Rows:
        return ((number, row) for number, row in islice(reading(), 1, None) if any(row))

    header = [_column(heading) for heading in headings]
    if twice := next((name for name, count in Counter(header).items() if name and count > 1), None):
        raise TableError(f"Two columns are named {twice}.")
    for count, (number, row) in enumerate(rows(), 1):
        if count > workbooks.MAX_ROWS:
            raise TableError(_TOO_MANY_ROWS)
        if any(row[len(header) :]):
            raise TableError(f"Line {number} has more cells than the header.")
    return Table(
        {column: heading for column, heading in zip(header, headings, strict=True) if column},
        ((number, dict(zip(header, row, strict=False))) for number, row in rows()),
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
