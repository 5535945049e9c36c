"""A folder with one folder a person, and perhaps a CSV of their names and notes."""

from dataclasses import dataclass, field
from pathlib import Path

from dfi.errors import InputError
from dfi.media import folders
from identification.files import tables

_TABLES = {".csv", ".tsv"}


@dataclass
class Person:
    """One person's folder, with the name and notes that a CSV may give."""

    name: str
    photos: list[Path]
    notes: str = ""


@dataclass
class PeopleFolder:
    """The people found in a folder, and each file that was skipped with the reason."""

    people: list[Person] = field(default_factory=list)
    skipped: list[tuple[Path, str]] = field(default_factory=list)


def scan(root: Path) -> PeopleFolder:
    """Find the people in a folder, passing through folders that only wrap theirs."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder.")
    paths = folders.walk(root)
    photos = [path for path in paths if path.suffix.lower() not in _TABLES]
    base = _unwrapped(root, photos)
    found: dict[str, Person] = {}
    result = PeopleFolder()
    for path in photos:
        if base not in path.parent.parents:
            result.skipped.append((path, "Not in a person's folder."))
            continue
        name = path.relative_to(base).parts[0]
        found.setdefault(folders.fold(name), Person(name, [])).photos.append(path)
    if not found:
        raise InputError(
            "No people were found. Put each person's photos in a folder with their name."
        )
    for table in (path for path in paths if path.suffix.lower() in _TABLES):
        result.skipped += [(table, problem) for problem in _apply_table(table, found)]
    result.people = list(found.values())
    return result


def _unwrapped(base: Path, photos: list[Path]) -> Path:
    """Descend to the folder that directly holds the people's folders."""
    while True:
        inside = [path.relative_to(base).parts for path in photos if base in path.parent.parents]
        # One folder is a wrapper if most of what it holds lies in folders of its own.
        deeper = sum(len(parts) > 2 for parts in inside)
        if len({parts[0] for parts in inside}) != 1 or 2 * deeper <= len(inside):
            return base
        base /= inside[0][0]


def _apply_table(table: Path, found: dict[str, Person]) -> list[str]:
    """Take names and notes from rows of `folder, name, notes`. Returns what could not be used."""
    try:
        rows = tables.read(table, ("folder", "name"))
    except InputError as error:
        return [str(error)]
    problems = []
    for line, row in rows:
        folder = row.get("folder") or row.get("name", "")
        if person := found.get(folders.fold(folder)):
            person.name = row.get("name") or person.name
            person.notes = row.get("notes", "")
        else:
            problems.append(f"Line {line}: there is no folder named {folder!r}.")
    return problems
