"""Reading the records of a zip that zipfile does not expose, as PKWARE's APPNOTE lays them out."""

import io
import struct
from dataclasses import dataclass
from typing import IO

_END = struct.Struct("<4s6xHL6x")  # signature, entries, the directory's length
_END_64 = struct.Struct("<4s28xQQ8x")  # the same, in a ZIP64 archive
_LOCATOR_64 = struct.Struct("<4s4xQ4x")  # signature, where _END_64 starts
_EXTRA_HEADER = struct.Struct("<HH")  # kind, length
_END_SIGNATURE = b"PK\5\6"
_END_64_SIGNATURE = b"PK\6\6"
_LOCATOR_64_SIGNATURE = b"PK\6\7"
_LONGEST_COMMENT = 2**16
_UNICODE_PATH = 0x7075


@dataclass(frozen=True)
class DirectorySize:
    """How large a zip says that its central directory is."""

    entries: int
    length: int  # bytes


def directory_sizes(file: IO[bytes]) -> list[DirectorySize]:
    """Read the directory's size from each end record that zipfile may go by, if there is one."""
    tail_start = max(0, file.seek(0, io.SEEK_END) - _LONGEST_COMMENT - _END.size)
    file.seek(tail_start)
    tail = file.read()
    last_start = len(tail) - _END.size
    start = tail.rfind(_END_SIGNATURE, 0, last_start + len(_END_SIGNATURE))
    if not 0 <= start <= last_start:
        return []
    _, entries, length = _END.unpack_from(tail, start)
    return _zip64_sizes(file, tail_start + start) or [DirectorySize(entries, length)]


def _zip64_sizes(file: IO[bytes], end_start: int) -> list[DirectorySize]:
    locator_start = end_start - _LOCATOR_64.size
    adjacent = locator_start - _END_64.size
    if adjacent < 0:
        return []
    file.seek(locator_start)
    signature, stated = _LOCATOR_64.unpack(file.read(_LOCATOR_64.size))
    if signature != _LOCATOR_64_SIGNATURE:
        return []
    # Some releases of Python look just before the locator, and others where it points.
    sizes = []
    for start in {adjacent, min(stated, adjacent)}:
        file.seek(start)
        signature, entries, length = _END_64.unpack(file.read(_END_64.size))
        if signature == _END_64_SIGNATURE:
            sizes.append(DirectorySize(entries, length))
        elif start == adjacent:  # a release that looks only here goes by the plain record
            file.seek(end_start)
            _, entries, length = _END.unpack(file.read(_END.size))
            sizes.append(DirectorySize(entries, length))
    return sizes


def unicode_path(extra: bytes) -> str | None:
    """Return the UTF-8 name that some tools add to an entry's extra fields, if it is there."""
    while len(extra) >= _EXTRA_HEADER.size:
        kind, length = _EXTRA_HEADER.unpack_from(extra)
        end = _EXTRA_HEADER.size + length
        if kind == _UNICODE_PATH:
            field = extra[_EXTRA_HEADER.size : end]
            return field[5:].decode(errors="replace")  # after a version and a checksum
        extra = extra[end:]
    return None
