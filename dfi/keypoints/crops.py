"""Square, upright cut-outs around a face, and the transforms between them and the photo."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from dfi.keypoints import points as scheme
from dfi.keypoints.points import Array
from dfi.media.pyramid import Pixels, Pyramid

SIDE_IN_EYE_SPANS = 2.2
_LEAST_SCALE = 0.7  # at which interpolation alone does not alias
_LONGEST_TO_WARP = 32_766  # pixels; OpenCV's warps count them in 16 bits


@dataclass(frozen=True)
class CropBox:
    """A rotated square in a photo."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    @classmethod
    def around(cls, points: Array) -> "CropBox":
        """Return the box in which the networks expect the face with these points."""
        points = scheme.completed(points)
        span = float(scheme.face_span(points))
        x, y = scheme.MIDDLE @ points
        # In profile the line through the eyes is too short to say which way is up.
        across, down = scheme.ACROSS @ points, scheme.DOWN @ points
        angle = math.atan2(across[1] - down[0], across[0] + down[1])
        return cls(float(x), float(y), SIDE_IN_EYE_SPANS * span, angle)

    def offset(self, other: "CropBox") -> float:
        """Measure how far the other's centre lies from this one's, in sides of this one."""
        return math.hypot(other.x - self.x, other.y - self.y) / self.side

    def matrix(self, size: int) -> Array:
        """Return the transform (2, 3) from the photo to a cut-out of size x size pixels."""
        scale = size / self.side
        cos, sin = scale * math.cos(self.angle), scale * math.sin(self.angle)
        middle = (size - 1) / 2
        return np.array(
            [
                [cos, sin, middle - cos * self.x - sin * self.y],
                [-sin, cos, middle + sin * self.x - cos * self.y],
            ]
        )


def transform(matrix: Array, points: Array) -> Array:
    """Apply an affine transform to points."""
    return np.asarray(points @ matrix[:, :-1].T + matrix[:, -1])


def invert(matrix: Array) -> Array:
    """Invert an affine transform (2, 3)."""
    return np.asarray(cv2.invertAffineTransform(matrix))


def similarity(source: Array, target: Array) -> Array:
    """Fit the least-squares rotation, scale and shift (2, 3) from source to target points."""
    a, b = source @ np.array([1, 1j]), target @ np.array([1, 1j])
    middle_a, middle_b = a.sum() / len(a), b.sum() / len(b)
    centred = a - middle_a
    turn = np.vdot(centred, b - middle_b) / max(np.vdot(centred, centred).real, 1e-9)
    shift = middle_b - turn * middle_a
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def warp(photo: Pixels, matrix: Array, size: int, *, extend: bool = False) -> Array:
    """Cut out size x size pixels, without aliasing a large face.

    Beyond the photo they are black, or with `extend` the colour of its nearest edge.
    """
    scale = math.hypot(matrix[0, 0], matrix[0, 1])
    if scale < 1e-6:  # from points that all lie on one spot
        return np.zeros((size, size, 3), np.uint8)
    pixels, factor = Pyramid.of(photo).level(math.ceil(math.log2(_LEAST_SCALE / scale)))
    if factor > 1:
        first_centre = np.full(2, (factor - 1) / 2)
        matrix = np.column_stack([matrix[:, :2] * factor, transform(matrix, first_centre)])
    if max(pixels.shape) > _LONGEST_TO_WARP:
        corners = _corners(matrix, size)
        last = np.array(pixels.shape[1::-1]) - 1
        left, top = origin = np.clip(corners.min(axis=0) - 2, 0, last).astype(int)
        right, bottom = np.clip(corners.max(axis=0) + 2, 0, last).astype(int)
        pixels = pixels[top : bottom + 1, left : right + 1]
        matrix = np.column_stack([matrix[:, :2], transform(matrix, origin)])
    border = cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
    return np.asarray(cv2.warpAffine(pixels, matrix, (size, size), borderMode=border))


def _corners(matrix: Array, size: int) -> Array:
    """Return where the corners (4, 2) of a cut-out lie in the photo."""
    return transform(invert(matrix), np.array([[0, 0], [0, 1], [1, 0], [1, 1]]) * size)
