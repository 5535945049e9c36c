"""Keypoints and the star-net drawn into a photo, in the paper's colours."""

from collections.abc import Iterable

import cv2
import numpy as np

from dfi.keypoints import points as scheme
from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import NOSE, Array

COLOURS = [*["#00ffff"] * 10, "#ffff00", *["#00ff00"] * 3]
_MIN_SIDE = 600


def overlay(pixels: Array, faces: Iterable[tuple[Array, Array]]) -> Array:
    """Each face is its points and hidden flags; a hidden point is a ring. Small photos grow."""
    scale = max(1.0, _MIN_SIDE / max(pixels.shape))
    canvas = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    for points, hidden in faces:
        radius = max(2, round(CropBox.around(points).side * scale / 80))
        spots = ((np.nan_to_num(points) + 0.5) * scale - 0.5).round().astype(int).tolist()
        known = np.flatnonzero(scheme.present(points))
        for point in known if NOSE in known else []:
            cv2.line(
                canvas, spots[NOSE], spots[point], (255, 255, 255), max(1, radius // 4), cv2.LINE_AA
            )
        for point in known:
            colour, ring = tuple(bytes.fromhex(COLOURS[point][1:])), max(1, radius // 3)
            cv2.circle(
                canvas, spots[point], radius, colour, ring if hidden[point] else -1, cv2.LINE_AA
            )
    return canvas
