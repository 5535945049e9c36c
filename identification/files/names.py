"""Names and ids as people type them, and the form in which two of them are compared."""

import re
import unicodedata

from dfi.media.folders import fold

# Soft hyphens, zero-width spaces, marks of direction and byte order, and blank fillers.
_INVISIBLE = re.compile(
    "[\u00ad\u034f\u061c\u115f\u1160\u200b\u200e\u200f\u202a-\u202e\u2060-\u206f\u3164\ufeff\uffa0]"
)
# Joiners, variation selectors and tags, which shape the letters of some scripts.
_SHAPING = re.compile("[\u180b-\u180f\u200c\u200d\ufe00-\ufe0f\U000e0000-\U000e01ef]")


def tidy(text: str) -> str:
    """Return text as it is shown: composed, singly spaced and without invisible characters."""
    return unicodedata.normalize("NFC", " ".join(_INVISIBLE.sub("", text).split()))


def key(text: str) -> str:
    """Return the form in which texts that a reader would take for the same are equal."""
    return fold(_SHAPING.sub("", tidy(text)))
