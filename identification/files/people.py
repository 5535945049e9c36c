"""The people in an export: a folder of their photos, and perhaps a sheet that lists them."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dfi.errors import InputError
from dfi.media import folders
from identification.files import layouts, names, rosters
from identification.files.layouts import Layout, Parts
from identification.files.rosters import Row

_SHEETS = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".numbers"}
_LOOKS_LIKE_AN_ID = re.compile(r"\S*\d\S*")


@dataclass
class Person:
    """What an export says about one person. Days are in ISO form, and what it omits is empty."""

    name: str = ""
    is_named: bool = False  # by a sheet, and not only by their folder or file
    external_id: str = ""  # a sheet's
    place: str = ""  # their folder or file, after any department's folder
    photos: list[str] = field(default_factory=list)  # paths from the export's root
    notes: str = ""
    galleries: list[str] = field(default_factory=list)
    consent_given: str = ""
    consent_until: str = ""
    where: str = ""  # their line in a sheet

    def __str__(self) -> str:
        external_id = self.external_id or self.label_as_id
        return f"{self.name} ({external_id})" if external_id else self.name

    @property
    def label(self) -> str:
        """The name of their own folder or file."""
        return self.place.rpartition("/")[2]

    @property
    def label_as_id(self) -> str:
        """Their folder's name, if a sheet names them and it is a code such as 017."""
        is_code = self.is_named and self.label != self.name
        return self.label if is_code and _LOOKS_LIKE_AN_ID.fullmatch(self.label) else ""


@dataclass
class Export:
    """The people found in a folder, and what in it was not used."""

    people: list[Person] = field(default_factory=list)
    skipped: list[tuple[str, str]] = field(default_factory=list)  # a path, and the reason
    unused_columns: list[str] = field(default_factory=list)


def scan(root: Path, layout: Layout = Layout.DETECT) -> Export:
    """Find the people in a folder, or raise InputError if it or a sheet in it is unclear."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    everything = [path.relative_to(root) for path in folders.walk(root)]
    sheets = [path.parts for path in everything if path.suffix.lower() in _SHEETS]
    files = [path.parts for path in everything if path.suffix.lower() not in _SHEETS]
    export = Export()
    rows = _read_sheets(root, sheets, files, export)
    listed = _Listed(_without_stray_places(rows, files))

    base = layouts.wrappers(files)
    if layout == Layout.GROUPS and not any(len(path) > len(base) + 2 for path in files):
        base = base[:-1]  # that was the only department
    inside = [path[len(base) :] for path in files if path[: len(base)] == base]
    places, is_flat = _places(inside, layout, listed)
    photos: dict[str, list[str]] = defaultdict(list)
    spelling: dict[str, Parts] = {}
    for path in files:
        place = places.get(path[len(base) :]) if path[: len(base)] == base else None
        if place is None:
            why = "Not a photo named after a person." if is_flat else "Not in a person's folder."
            export.skipped.append((layouts.as_text(path), why))
            continue
        key = names.key("/".join(place))
        spelling.setdefault(key, place)
        photos[key].append(layouts.as_text(path))
    if not photos:
        raise InputError(
            "No people were found. Put each person's photos in a folder with their name, or name "
            "each photo after its person."
        )
    found = [_from_place(spelling[key], paths, is_flat) for key, paths in photos.items()]
    export.people = _with_rows(found, listed)
    return export


def _read_sheets(root: Path, sheets: list[Parts], files: list[Parts], export: Export) -> list[Row]:
    """Read every sheet. Only one that is among a single person's photos may be something else."""
    photo_folders = {path[:-1] for path in files}
    rows = []
    for path in sheets:
        if path[-1].startswith("~$"):  # Excel's mark that a workbook is open
            continue
        try:
            roster = rosters.read(root.joinpath(*path))
        except InputError as error:
            if len(path) == 1 or path[:-1] not in photo_folders or len(photo_folders) == 1:
                raise InputError(f"{layouts.as_text(path[-1:])}: {error}") from None
            export.skipped.append((layouts.as_text(path), str(error)))
        else:
            rows += roster.rows
            export.unused_columns += roster.unused
    return rows


def _without_zeros(key: str) -> str:
    """Return a number as a spreadsheet saves it, and other text as it is."""
    return key.lstrip("0") if key.isdecimal() and key.strip("0") else key


def _without_stray_places(rows: list[Row], files: list[Parts]) -> list[Row]:
    """Ignore a column such as "Photo" if none of it is in the export, so that names can fit."""

    def key(name: str) -> str:
        return _without_zeros(names.key(layouts.stem(name)))

    if not any(row.place for row in rows):
        return rows
    present = {key(part) for part in {part for path in files for part in path}}
    if any(key(row.place.rpartition("/")[2]) in present for row in rows):
        return rows
    return [replace(row, place="") if row.name or row.external_id else row for row in rows]


class _Listed:
    """The sheets' rows, found by the folder or file that each stands for."""

    def __init__(self, rows: Sequence[Row]) -> None:
        distinct: dict[Row, Row] = {}
        for row in rows:
            distinct.setdefault(replace(row, where=""), row)
        self.rows = list(distinct.values())
        self._by_key: dict[str, list[Row]] = defaultdict(list)
        self._by_number: dict[str, list[Row]] = defaultdict(list)
        by_id: dict[str, Row] = {}
        for row in self.rows:
            for key in self._keys_of(row):
                self._by_key[key].append(row)
                self._by_number[_without_zeros(key)].append(row)
            first = by_id.setdefault(names.key(row.external_id), row)
            if row.external_id and names.key(first.name) != names.key(row.name):
                raise InputError(f"{first.where} and {row.where} give one ID to two names.")

    @staticmethod
    def _keys_of(row: Row) -> set[str]:
        if row.place:
            return {names.key(row.place), names.key(layouts.stem(row.place))}
        both = [f"{row.external_id} {row.name}", f"{row.name} {row.external_id}"]
        return {names.key(text) for text in (row.external_id, row.name, *both)} - {""}

    @property
    def keys(self) -> set[str]:
        """Every key that a row is known by."""
        return set(self._by_key)

    def fitting(self, place: Parts, numbers: bool = True) -> list[Row]:
        """Return the rows that fit a place. With `numbers`, 21 may stand for 021."""
        endings = [names.key("/".join(place[start:])) for start in range(len(place))]
        spaced = names.key(re.sub("_| - ", " ", place[-1]))
        for key in (*endings, spaced):
            if key in self._by_key:
                return self._by_key[key]
        return self._by_number.get(_without_zeros(endings[-1]), []) if numbers else []


def _places(paths: list[Parts], layout: Layout, listed: _Listed) -> tuple[dict[Parts, Parts], bool]:
    """Give each file its person's place, and say whether places are files and not folders."""
    by_file = layouts.file_places(paths, listed.keys)
    if layout == Layout.FILES:
        return by_file, True
    by_folder = layouts.folder_places(paths, layout)
    if layout != Layout.DETECT:
        return by_folder, False
    in_listed_folders = {}
    for path in paths if listed.rows else ():
        above = (path[:depth] for depth in range(1, len(path)))
        if place := next((folder for folder in above if listed.fitting(folder)), None):
            in_listed_folders[path] = place
    if in_listed_folders:
        return by_folder | in_listed_folders, False
    # Every folder may have its 1.jpg, so files stand for people only if no two share a name.
    distinct = {(place[:-1], names.key(place[-1])) for place in by_file.values()}
    repeats = Counter(name for _, name in distinct)
    files_are_listed = any(map(listed.fitting, by_file.values())) and max(repeats.values()) == 1
    if files_are_listed or layouts.is_flat(paths):
        return by_file, True
    return by_folder, False


def _from_place(place: Parts, photos: list[str], is_flat: bool) -> Person:
    text = layouts.as_text(place)
    label = text.rpartition("/")[2]
    name = label.replace("_", " ") if is_flat and not _LOOKS_LIKE_AN_ID.fullmatch(label) else label
    return Person(name=names.tidy(name), place=text, photos=photos)


def _with_rows(found: list[Person], listed: _Listed) -> list[Person]:
    """Complete the people from their rows, and add those who are listed without photos."""
    exact = {row for person in found for row in listed.fitting(_parts(person), numbers=False)}
    people: list[Person] = []
    taken: dict[Row, Person] = {}
    by_id: dict[str, Person] = {}
    for person in found:
        rows = listed.fitting(_parts(person), numbers=False)
        rows = rows or [row for row in listed.fitting(_parts(person)) if row not in exact]
        if len(rows) > 1:
            raise InputError(
                f"{rows[0].where} and {rows[1].where} both fit {person.place}. Name each "
                "person's folder or file by their ID, or give it in a column named folder."
            )
        if not rows:
            people.append(person)
            continue
        (row,) = rows
        if row in taken and not _share_a_folder_or_id(person, taken[row], row):
            raise InputError(f"{row.where} fits both {taken[row].place} and {person.place}.")
        if same := taken.get(row) or by_id.get(names.key(row.external_id)):
            same.photos += person.photos
        else:
            people.append(_described(person, row))
        taken[row] = same or people[-1]
        if row.external_id:
            by_id[names.key(row.external_id)] = taken[row]
    if listed.rows and not taken:
        raise InputError(
            f"{listed.rows[0].where}, like every other line, fits no folder or file. Their names "
            "must be in the sheet, as IDs, as names or in a column named folder."
        )
    for row in listed.rows:
        if row not in taken and names.key(row.external_id) not in by_id:
            people.append(_described(Person(place=layouts.stem(row.place)), row))
    return people


def _parts(person: Person) -> Parts:
    return tuple(person.place.split("/"))


def _share_a_folder_or_id(person: Person, other: Person, row: Row) -> bool:
    """Whether two places that fit one row are one person's, and not two namesakes'."""
    if _parts(person)[:-1] == _parts(other)[:-1]:
        return not (person.label.isdecimal() and other.label.isdecimal())
    return names.key(person.label) == names.key(row.external_id)


def _described(person: Person, row: Row) -> Person:
    lost_its_zeros = _without_zeros(person.label) == row.external_id
    return replace(
        person,
        name=row.name or person.name or row.external_id or person.label,
        is_named=bool(row.name),
        external_id=person.label if lost_its_zeros else row.external_id,
        notes=row.notes,
        galleries=list(row.galleries),
        consent_given=row.consent_given,
        consent_until=row.consent_until,
        where=row.where,
    )
