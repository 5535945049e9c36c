"""iBUG's `.pts`: 68 landmarks between braces, counted from 1."""

import re
from pathlib import Path

import numpy as np

from dfi.keypoints.points import from_ibug
from dfi.media.images import read_bytes
from identification.files import tables
from training.engine.data.formats.labels import FormatError, Label


def read(path: Path) -> list[Label]:
    """Read the one face of a `.pts` file, whose photo has the same name."""
    body = re.search(r"\{([^{}]*)\}", read_bytes(path).decode(errors="replace"))
    if body is None:
        raise FormatError("No list of points between { and }.")
    values = np.array([tables.number(word) for word in body[1].split()])
    if len(values) != 2 * 68 or np.isnan(values).any():
        raise FormatError(f"It has {np.isfinite(values).sum() / 2:g} points; iBUG's scheme has 68.")
    landmarks = values.reshape(68, 2) - 1
    return [Label(path.stem, from_ibug(landmarks), landmarks=landmarks)]
