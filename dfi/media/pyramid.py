"""A photo with its halvings, from which it is reduced quickly and without aliasing."""

import math

import cv2
import numpy as np

from dfi.keypoints.points import Array


class Pyramid:
    """Makes each halving when it is first needed, so that all who read one photo share the work.

    A pixel of level n is the mean of a square of 2 ** n of the photo's pixels.
    """

    def __init__(self, pixels: Array) -> None:
        self.pixels = pixels
        self.shape = pixels.shape
        self._levels = [pixels]

    @staticmethod
    def of(photo: "Pixels") -> "Pyramid":
        """Return a pyramid as it is, or begin one for an array."""
        return photo if isinstance(photo, Pyramid) else Pyramid(photo)

    def level(self, wanted: int) -> tuple[Array, int]:
        """Return a level, or the last if there are too few, and the factor that reduced it."""
        while len(self._levels) <= wanted and min(self._levels[-1].shape[:2]) >= 2:
            self._levels.append(_halved(self._levels[-1]))
        number = min(max(wanted, 0), len(self._levels) - 1)
        return self._levels[number], 2**number

    def scaled(self, scale: float) -> tuple[Array, Array]:
        """Resize the photo, and return it with the factors (x, y) that take its pixels back."""
        size = [max(1, round(side * scale)) for side in self.shape[1::-1]]
        level, factor = self.level(math.floor(-math.log2(scale)))
        back = factor * np.divide(level.shape[1::-1], size)
        is_that_size = list(level.shape[1::-1]) == size
        return level if is_that_size else cv2.resize(level, size), back


Pixels = Array | Pyramid  # RGB (height, width, 3)


def _halved(pixels: Array) -> Array:
    """Average each square of four pixels. An odd last row or column is dropped."""
    height, width = pixels.shape[0] // 2, pixels.shape[1] // 2
    whole_squares = pixels[: 2 * height, : 2 * width]
    return cv2.resize(whole_squares, (width, height), interpolation=cv2.INTER_AREA)
