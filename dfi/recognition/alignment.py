"""Cutting a face out as recognisers expect it: 112 x 112, with five landmarks in fixed places."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dfi.keypoints import crops
from dfi.keypoints.points import FIVE, Array
from dfi.media.pyramid import Pixels, Pyramid

SIZE = 112
# Where ArcFace-style recognisers expect the eye centres, the nose and the lip corners.
_LANDMARKS = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
_CENTRE = _LANDMARKS.mean(axis=0)
_NARROWEST = 0.7  # a face is narrowed to no less than this share of its width
_SQUASHED = 0.85  # about one in four ordinary faces needs more narrowing than this
_FIRST_CORRECTION = 0.4  # proportions also tell people apart, so one crop keeps most of them


@dataclass(frozen=True)
class AlignedFace:
    """Two crops of a face, whose vectors are averaged.

    A nodding head, or a photo that was resized out of shape, makes a face too wide for its height.
    The first crop undoes a little of that, and the second all of it.
    """

    pixels: Array
    mirrored: Array
    squashed: bool  # the two crops differ by more than the mirroring

    @classmethod
    def of(cls, photo: Pixels, points: Array) -> Self:
        """Cut both crops out of a photo."""
        photo = Pyramid.of(photo)
        matrix = crops.similarity(points[FIVE], _LANDMARKS)
        narrowing = _narrowing(crops.transform(matrix, points[FIVE]))
        return cls(
            pixels=crops.warp(photo, _narrowed(matrix, narrowing**_FIRST_CORRECTION), SIZE),
            mirrored=crops.warp(photo, _narrowed(matrix, narrowing), SIZE)[:, ::-1],
            squashed=narrowing < _SQUASHED,
        )


def align(photo: Pixels, points: Array) -> Array:
    """Cut a face out in its own proportions."""
    return crops.warp(photo, crops.similarity(points[FIVE], _LANDMARKS), SIZE)


def _narrowed(matrix: Array, narrowing: float) -> Array:
    """Change a transform so that the face's width over its height shrinks by this factor."""
    stretch = np.diag([narrowing**0.5, narrowing**-0.5])
    return np.column_stack([stretch @ matrix[:, :2], stretch @ (matrix[:, 2] - _CENTRE) + _CENTRE])


def _narrowing(upright: Array) -> float:
    """Return the factor on a face's width that gives its five landmarks the usual proportions.

    It is never above 1: a narrow face is most often a turned one, which widening would distort.
    """
    return min(1.0, max(_NARROWEST, _tallness(upright) / _tallness(_LANDMARKS)))


def _tallness(landmarks: Array) -> float:
    left_eye, right_eye, _, left_lip, right_lip = landmarks
    height = (left_lip + right_lip - left_eye - right_eye)[1]
    width = (right_eye + right_lip - left_eye - left_lip)[0]
    return float(height / max(width, 1e-6))


def with_eyes_painted(aligned: Array) -> Array:
    """Paint the same plain lenses on any face, so that real ones' own look counts for nothing."""
    painted = aligned.copy()
    for x in (36, 76):
        cv2.ellipse(painted, (x, 53), (19, 13), 0, 0, 360, (20, 20, 20), -1)
    return painted
