"""A sheet that lists people, with the headers that staff and member systems give it."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

from identification.files import names, tables
from identification.files.tables import TableError

_PEOPLE = ("employee", "emp", "staff", "personnel", "student", "member", "patient", "person")
_NUMBERS = ("id", "number", "no", "nr", "#", "code")
# Each field's headers, without spaces. Of several in one sheet, the first is used.
_HEADERS = {
    "external_id": [
        "externalid",
        *(person + number for person in _PEOPLE for number in _NUMBERS),
        *("id", "idnumber", "badgeid", "badgenumber", "badge", "userid"),
    ],
    "name": ["name", "fullname", *(f"{person}name" for person in _PEOPLE), "displayname"],
    "first_name": ["firstname", "givenname", "forename"],
    "last_name": ["lastname", "surname", "familyname"],
    "place": ["folder", "foldername", "file", "filename", "photo", "photofile", "image", "picture"],
    "notes": ["notes", "note", "comments", "comment", "remarks"],
    "galleries": ["galleries", "gallery"],
    "consent_given": ["consentgiven", "consentgivenon", "consentdate", "consentfrom", "agreedon"],
    "consent_until": [
        *("consentuntil", "consentends", "consentend", "consentenddate"),
        *("consentexpires", "consentexpiry", "consentexpirydate"),
    ],
}
_IDENTIFYING = ("external_id", "name", "last_name", "place")
_DAYS = ("consent_given", "consent_until")
_DAY_FORMATS = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%B %d, %Y"),
)
_DAY_OR_MONTH_FIRST = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4})")
_TIME_OF_DAY = re.compile(r"[ T]\d\d?:\d\d.*")
_NOTHING = {"", "-", "n/a", "#n/a", "null"}
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    """What a sheet says about one person. Days are in ISO form, and what it omits is empty."""

    where: str  # the sheet and the line, for messages
    external_id: str
    name: str
    place: str  # their folder or file
    notes: str
    galleries: tuple[str, ...]
    consent_given: str
    consent_until: str


@dataclass(frozen=True)
class Roster:
    """A sheet's rows, and the headers of the columns that were not used."""

    rows: list[Row]
    unused: list[str]


def read(path: Path) -> Roster:
    """Read a list of people, or raise TableError."""
    identifying = {header for field in _IDENTIFYING for header in _HEADERS[field]}
    table = tables.load(path, lambda column: _bare(column) in identifying, "name, folder or ID")
    columns = _columns(table.headings)
    lines = [
        (line, {field: cells.get(column, "") for field, column in columns.items()})
        for line, cells in table.rows
    ]
    day_first = _is_day_first(cells.get(field, "") for _, cells in lines for field in _DAYS)
    rows = []
    for line, cells in lines:
        try:
            row = _row(f"{path.name}, line {line}", cells, day_first)
        except TableError as error:
            raise TableError(f"Line {line}: {error}") from None
        if row.external_id or row.name or row.place:
            rows.append(row)
    unused = [text for column, text in table.headings.items() if column not in columns.values()]
    return Roster(rows, unused)


def _bare(column: str) -> str:
    return re.sub(r"[^\w#]|_", "", column)


def _columns(headings: dict[str, str]) -> dict[str, str]:
    """Choose the column that gives each field."""
    present = {_bare(column): column for column in headings}
    columns = {}
    for field, headers in _HEADERS.items():
        if header := next((header for header in headers if header in present), None):
            columns[field] = present[header]
    if "name" in columns:
        columns.pop("first_name", None)
        columns.pop("last_name", None)
    return columns


def _row(where: str, cells: dict[str, str], day_first: bool | None) -> Row:
    def text(field: str) -> str:
        tidy = names.tidy(cells.get(field, ""))
        return "" if field != "name" and tidy.lower() in _NOTHING else tidy

    if _ROUNDED_NUMBER.fullmatch(text("external_id")):
        raise TableError(
            f"a spreadsheet has rounded the ID to {text('external_id')}. Format the column as text."
        )
    galleries = (names.tidy(name) for name in re.split("[;,|\n]", cells.get("galleries", "")))
    return Row(
        where=where,
        external_id=text("external_id"),
        name=text("name") or f"{text('first_name')} {text('last_name')}".strip(),
        place=text("place").replace("\\", "/").strip("/"),
        notes=cells.get("notes", "").replace("\r\n", "\n"),
        galleries=tuple(name for name in galleries if name.lower() not in _NOTHING),
        consent_given=_day(text("consent_given"), day_first),
        consent_until=_day(text("consent_until"), day_first),
    )


def _is_day_first(cells: Iterable[str]) -> bool | None:
    """Tell the order of days and months from dates such as 31/12/2027, if they show it."""
    dates = [found for cell in cells if (found := _DAY_OR_MONTH_FIRST.match(cell))]
    day_first = any(int(found[1]) > 12 for found in dates)
    month_first = any(int(found[2]) > 12 for found in dates)
    return None if day_first == month_first else day_first


def _day(cell: str, day_first: bool | None) -> str:
    """Return a date in ISO form, or nothing for an empty cell."""
    if not cell:
        return ""
    text = _TIME_OF_DAY.sub("", cell)
    if found := _DAY_OR_MONTH_FIRST.fullmatch(text):
        first, second, year = map(int, found.groups())
        if day_first is None and first != second:
            raise TableError(f"{cell} may have its day or its month first. Write it as YYYY-MM-DD.")
        day, month = (first, second) if day_first else (second, first)
        with suppress(ValueError):
            return date(year, month, day).isoformat()
    for form in _DAY_FORMATS:
        with suppress(ValueError):
            if form != "%Y%m%d" or len(text) == 8:  # or Excel's day number 46112 would pass
                return datetime.strptime(text, form).date().isoformat()
    raise TableError(f"{cell!r} is not a date. Write it as YYYY-MM-DD.")
