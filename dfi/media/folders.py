"""Walking a folder of photos."""

import os
import unicodedata
from pathlib import Path

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir"}


def is_clutter(name: str) -> bool:
    """Tell whether an operating system, not the user, made this file or folder."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def walk(root: Path) -> list[Path]:
    """List the user's files below root, in name order."""
    found = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not is_clutter(name)]
        found += [Path(folder, name) for name in names if not is_clutter(name)]
    return sorted(found)


def people(root: Path) -> dict[str, list[Path]]:
    """Return each person's files: those in their folder, or in a flat folder their one photo."""
    entries = sorted(path for path in root.iterdir() if not is_clutter(path.name))
    by_folder = {entry.name: walk(entry) for entry in entries if entry.is_dir()}
    if any(by_folder.values()):
        return by_folder
    by_file: dict[str, list[Path]] = {}
    for entry in entries:
        if entry.is_file():
            by_file.setdefault(entry.stem, []).append(entry)
    return by_file


def fold(name: str) -> str:
    """Return the form in which names that differ only in case, spacing or Unicode form agree."""
    return unicodedata.normalize("NFKC", " ".join(name.split()).casefold())
