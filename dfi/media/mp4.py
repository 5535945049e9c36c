"""Keeping an MP4's or a QuickTime file's index within bounds.

FFmpeg builds an entry for each sample that a header claims, so that a file of one kilobyte can
take gigabytes before its first frame is read.
"""

import re
from collections.abc import Iterator
from itertools import islice

from dfi.errors import ImageError

_MOST_SAMPLES = 2_000_000  # in all tracks; each takes about 40 bytes
_MOST_BOXES = 500_000  # a fragmented file has a few for each frame
_COUNT_AT = {b"stsz": 12, b"stz2": 12, b"trun": 8}  # bytes from a table's name to its count
_TABLE = re.compile(b"|".join([*_COUNT_AT, b"cmov"]))


def with_bounded_index(data: bytes) -> bytes:
    """Hide the largest tables of samples until the rest are few enough.

    They are hidden and not refused, since uncompressed sound rightly has millions of samples.
    """
    found = (table for span in _headers(data) for table in _TABLE.finditer(data, *span))
    tables = list(islice(found, _MOST_BOXES + 1))
    if len(tables) > _MOST_BOXES or any(table[0] == b"cmov" for table in tables):
        raise ImageError("The video's index is compressed or too large. Save it again as MP4.")
    counts = {
        table.start(): _number(data, table.start() + _COUNT_AT[table[0]], 4) for table in tables
    }
    total = sum(counts.values())
    if total <= _MOST_SAMPLES:
        return data
    edited = bytearray(data)
    for name in sorted(counts, key=counts.__getitem__, reverse=True):
        if total > _MOST_SAMPLES:
            edited[name : name + 4] = b"free"
            total -= counts[name]
    return bytes(edited)


def _headers(data: bytes) -> Iterator[tuple[int, int]]:
    """Yield the spans of a file that are not the content of an `mdat` box."""
    start = at = 0
    for _ in range(_MOST_BOXES):
        size = _number(data, at, 4)
        if size == 1:
            size = _number(data, at + 8, 8)
        if size < 8:  # the file's end, or a box that runs up to it
            size = len(data) - at
        if data[at + 4 : at + 8] == b"mdat":
            yield start, at
            start = at + size
        at += size
        if at >= len(data):
            break
    yield min(start, len(data)), len(data)


def _number(data: bytes, at: int, length: int) -> int:
    return int.from_bytes(data[at : at + length])
