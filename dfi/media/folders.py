"""Walking a folder of photos."""

import os
import unicodedata
from pathlib import Path

_SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini", "$recycle.bin", "@eadir"}


def is_clutter(name: str) -> bool:
    """Whether an operating system, not the user, made this file or folder."""
    return name.startswith(".") or name.lower() in _SYSTEM_NAMES


def walk(root: Path) -> list[Path]:
    """The user's files below root, in name order."""
    found = []
    for folder, subfolders, names in os.walk(root):
        subfolders[:] = [name for name in subfolders if not is_clutter(name)]
        found += [Path(folder, name) for name in names if not is_clutter(name)]
    return sorted(found)


def people(root: Path) -> dict[str, list[Path]]:
    """The files in each of root's folders, by the folder's name."""
    folders = sorted(path for path in root.iterdir() if path.is_dir() and not is_clutter(path.name))
    return {folder.name: walk(folder) for folder in folders}


def fold(name: str) -> str:
    """The form in which names that differ only in case, spacing or Unicode form are equal."""
    return unicodedata.normalize("NFKC", " ".join(name.split()).casefold())
