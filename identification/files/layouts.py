"""Telling, from paths alone, which folder or file stands for each person.

A path is a tuple of its parts. A person's place is the start of their files' paths.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum
from pathlib import PurePosixPath

from identification.files import names

Parts = tuple[str, ...]

_PHOTO_SUFFIXES = re.compile(
    r"\.(jpe?g|jfif|png|webp|hei[cf]|avif|tiff?|bmp|gif|jp2|p[gp]m)$", re.IGNORECASE
)
_COLLECTION = re.compile(
    r"((staff|employee|member|student|badge|id|team|all|\d+)[\W_]*)*"
    r"(photos|pictures|pics|images|portraits|headshots|faces|badges"
    r"|people|staff|employees|members|students|export)([\W_\d]*)"
)
# What one person's photos are sorted by, or called.
_ALBUM = re.compile(
    r"\d\d?|(19|20)\d\d([-_. ]\d\d?){0,2}|(.*[\W_])?(photos?|pictures?|pics?|images?|originals?"
    r"|old|new|plain|neutral|smiling|front(al)?|side|left|right|profile|view|holiday|misc|other"
    r"|(un|no)?mask(ed|s)?|(sun)?glasses|cap|hat|scarf|beard|disguised?|session)([\W_\d]*)"
)
_FROM_A_CAMERA = re.compile(r"(img|dsc[nf]?|pxl|dcim|image|photo|scan|screenshot)([\W_\d].*)?")
_FULL_NAME = re.compile(r"[^\W\d_]+([ _,.'-]+[^\W\d_]+)+")
_COPY = re.compile(r"\s*\(\d+\)$")
_NUMBERED = re.compile(r"[ _-]\d\d?$")


class Layout(StrEnum):
    """How an export's photos are arranged."""

    DETECT = "detect"
    FOLDERS = "folders"  # a folder a person
    GROUPS = "groups"  # such folders, inside departments' folders
    FILES = "files"  # a file a person


def is_photo(name: str) -> bool:
    """Whether a file's name says that it is a photo."""
    return bool(_PHOTO_SUFFIXES.search(name))


def stem(name: str) -> str:
    """Return a photo's name without its suffix, or the "(2)" of a copy."""
    return _COPY.sub("", _PHOTO_SUFFIXES.sub("", name))


def wrappers(paths: Sequence[Parts]) -> Parts:
    """Return the folders that only wrap the export."""
    base: Parts = ()
    while True:
        inside = [path[len(base) :] for path in paths if path[: len(base)] == base]
        inside = [path for path in inside if len(path) > 1]
        # One folder is a wrapper if most of what it holds lies in folders of its own.
        deeper = sum(len(path) > 2 for path in inside)
        if len({path[0] for path in inside}) != 1 or 2 * deeper <= len(inside):
            return base
        base += (inside[0][0],)


def is_flat(paths: Sequence[Parts]) -> bool:
    """Whether the photos lie in one folder that is no person's."""
    photos = [path for path in paths if is_photo(path[-1])]
    folders = {path[:-1] for path in photos}
    if len(folders) != 1:
        return False
    (folder,) = folders
    if not folder:
        return True
    folder_name = names.key(folder[-1])
    if _COLLECTION.fullmatch(folder_name):
        return True
    stems = {names.key(stem(path[-1])) for path in photos}
    return len(stems) > 1 and all(_is_another_name(one, folder_name) for one in stems)


def _is_another_name(key: str, folder_name: str) -> bool:
    """Whether a file is called by a full name that has nothing of its folder's."""
    if _ALBUM.fullmatch(key) or _FROM_A_CAMERA.fullmatch(key):
        return False
    return bool(_FULL_NAME.fullmatch(key)) and not any(word in key for word in folder_name.split())


def file_places(paths: Sequence[Parts], listed: Collection[str]) -> dict[Parts, Parts]:
    """Place each photo by its own name. `listed` has the keys that a sheet knows people by.

    "Ada 2" is Ada's second photo only if there is an Ada, since it may be someone's whole name.
    """
    stems = {path: stem(path[-1]) for path in paths if is_photo(path[-1])}
    known = {*listed, *map(names.key, stems.values())}
    places = {}
    for path, name in stems.items():
        if names.key(name) not in listed:
            if _FROM_A_CAMERA.fullmatch(names.key(name)):
                continue
            unnumbered = _NUMBERED.sub("", name)
            name = unnumbered if names.key(unnumbered) in known else name
        places[path] = (*path[:-1], name)
    return places


def folder_places(paths: Sequence[Parts], layout: Layout) -> dict[Parts, Parts]:
    """Place each file in a person's folder, passing through the folders of departments."""
    if layout != Layout.DETECT:
        depth = 2 if layout == Layout.GROUPS else 1
        return {path: path[:depth] for path in paths if len(path) > depth}
    groups = _groups(paths)
    places = {}
    for path in paths:
        folders = (path[:depth] for depth in range(1, len(path)))
        if place := next((folder for folder in folders if folder not in groups), None):
            places[path] = place
    return places


def _groups(paths: Sequence[Parts]) -> set[Parts]:
    """Find the folders that hold people's folders, and not one person's albums."""
    photos = [path for path in paths if is_photo(path[-1])]
    with_photos = {path[:-1] for path in photos}
    children: dict[Parts, set[str]] = defaultdict(set)
    for folder in with_photos:
        for depth in range(len(folder)):
            children[folder[:depth]].add(names.key(folder[depth]))
    # One word that every folder has inside it is how they are all sorted, and nobody's name.
    inner = [found for folder, found in children.items() if len(folder) == 1]
    everywhere = set.intersection(*inner) if len(inner) > 1 else set()
    sorted_by = {name for name in everywhere if " " not in name}
    usual_depth = sorted(map(len, with_photos))[(len(with_photos) - 1) // 2] if photos else 0
    return {
        folder
        for folder, found in children.items()
        if folder not in with_photos
        and (len(found) > 1 or len(folder) < usual_depth)
        and 2 * sum(bool(_ALBUM.fullmatch(name)) or name in sorted_by for name in found)
        < len(found)
    }


def as_text(parts: Parts) -> str:
    """Join a path's parts, with "?" for bytes that are not UTF-8."""
    return PurePosixPath(*parts).as_posix().encode(errors="replace").decode()
