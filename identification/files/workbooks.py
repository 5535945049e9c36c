"""The cells of an Excel workbook, as the text that Excel shows for them."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterable
from datetime import datetime
from typing import Any

from dfi.errors import InputError

MAX_ROWS = 200_000
MAX_CELLS = 5_000_000
_MAX_COLUMNS = 200
_MAX_UNPACKED = 200 * 2**20


class WorkbookError(InputError):
    """A workbook cannot be read."""


def sheets(data: bytes) -> list[list[list[str]]]:
    """Read the rows of each visible sheet of an .xlsx file."""
    import openpyxl  # slow to import, and seldom needed

    try:
        with zipfile.ZipFile(io.BytesIO(data)) as parts:
            if sum(part.file_size for part in parts.infolist()) > _MAX_UNPACKED:
                raise WorkbookError("The workbook is too large. Save the list as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and other ornaments
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            return _texts(sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
    except WorkbookError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML parsers raise
        raise WorkbookError("Not an Excel workbook, or a damaged or protected one.") from error


def _texts(worksheets: Iterable[Any]) -> list[list[list[str]]]:
    """Read the cells of each sheet, and stop at the first row that is past a limit."""
    texts = []
    cells = 0
    for sheet in worksheets:
        sheet.reset_dimensions()  # some programs state a wrong size
        rows: list[list[str]] = []
        for row in sheet.iter_rows():
            rows.append([_text(cell) for cell in row[:_MAX_COLUMNS]])
            cells += 1 + len(rows[-1])  # an empty row takes memory too
            if len(rows) > MAX_ROWS:
                raise WorkbookError(f"A sheet has more than {MAX_ROWS:,} rows.")
            if cells > MAX_CELLS:
                raise WorkbookError(f"The workbook has more than {MAX_CELLS:,} cells.")
        texts.append(rows)
    return texts


def _text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime):
        return value.date().isoformat()
    if isinstance(value, int | float) and value == int(value):
        zeros = re.fullmatch("0+", cell.number_format or "")  # the format 000 shows 21 as 021
        return str(int(value)).zfill(len(zeros[0]) if zeros else 0)
    return str(value).strip()
