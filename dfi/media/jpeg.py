"""JPEGs that stop without their end marker, as some phones and scanners write them."""

import re

_START, _END = b"\xff\xd8\xff", b"\xff\xd9"
_PROGRESSIVE_FRAME = b"\xff\xc2"
_SCAN = re.compile(rb"\xff\xda\0[\x08\x0a\x0c\x0e]")  # with its length, for one to four components
_READ_AHEAD = 16  # bytes; the decoder wants up to eight beyond those that it uses


def lacks_end_marker(data: bytes) -> bool:
    """Tell whether this is a JPEG that does not finish as one should."""
    return data.startswith(_START) and not data.endswith(_END)


def endings(data: bytes) -> tuple[bytes, bytes]:
    """Return two different runs of bytes, either of which lets a decoder finish a whole picture.

    They hold an end marker only where the decoder waits for one, since after it the decoder
    makes up whatever is missing.
    """
    end = _END if _has_every_progressive_scan(data) else b""
    return b"\x00" * _READ_AHEAD + end, b"\xda" * _READ_AHEAD + end


def _has_every_progressive_scan(data: bytes) -> bool:
    """Tell whether a progressive JPEG has begun the last scan of all 64 coefficients."""
    frame = data.rfind(_PROGRESSIVE_FRAME)
    if frame < 0 or len(data) < frame + 10:
        return False
    finished = 0
    for scan in _SCAN.finditer(data, frame):
        header = data[scan.end() : scan.end() + scan[0][-1] - 2]
        if scan.end() + len(header) == len(data):
            return False
        components, first, last, bits = header[0], *header[-3:]
        if bits & 0x0F == 0:
            finished += components * (last - first + 1)
    return finished == 64 * data[frame + 9] > 0
