"""Cutting a face out as recognisers expect it: 112 x 112, with five landmarks in fixed places."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from dfi.keypoints import crops
from dfi.keypoints.points import FIVE, Array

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
    def of(cls, photo: Array, points: Array) -> Self:
        """Cut both crops out of a photo."""
        return cls(
            pixels=align(photo, points, _FIRST_CORRECTION),
            mirrored=align(photo, points, 1)[:, ::-1],
            squashed=_narrowing(points) < _SQUASHED,
        )


def align(photo: Array, points: Array, correction: float = 0) -> Array:
    """Cut a face out. `correction`, from 0 to 1, is how much of an excess width is undone."""
    matrix = crops.similarity(points[FIVE], _LANDMARKS)
    narrowing = _narrowing(points) ** correction
    stretch = np.diag([narrowing**0.5, narrowing**-0.5])
    centre = _LANDMARKS.mean(axis=0)
    matrix = np.column_stack([stretch @ matrix[:, :2], stretch @ (matrix[:, 2] - centre) + centre])
    return crops.warp(photo, matrix, SIZE)


def _narrowing(points: Array) -> float:
    """Return the factor on a face's width that gives it the usual proportions.

    It is never above 1: a narrow face is most often a turned one, which widening would distort.
    """
    upright = crops.transform(crops.similarity(points[FIVE], _LANDMARKS), points[FIVE])
    return float(np.clip(_tallness(upright) / _tallness(_LANDMARKS), _NARROWEST, 1))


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
