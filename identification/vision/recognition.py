"""Aligning a face by its keypoints, and describing it with SFace."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from identification.vision import crops, runtime
from identification.vision.cover import Cover
from identification.vision.points import Array

SIZE = 112
DIMENSIONS = 128
_FIVE = [5, 8, 10, 11, 13]
# Where ArcFace-style recognisers expect the eye centres, the nose and the lip corners.
_TEMPLATE = np.array(
    [
        [38.2946, 51.6963],
        [73.5318, 51.5014],
        [56.0252, 71.7366],
        [41.5493, 92.3655],
        [70.7299, 92.2041],
    ]
)
_LOWER = np.array([[0, 66], [36, 64], [56, 58], [76, 64], [111, 66], [111, 111], [0, 111]])


def align(pixels: Array, points: Array) -> Array:
    return crops.warp(pixels, crops.similarity(points[_FIVE], _TEMPLATE), SIZE)


def painted(aligned: Array, view: Cover) -> Array:
    """The same plain shapes on every face, so that a disguise's own look counts for nothing."""
    aligned = aligned.copy()
    if Cover.LOWER in view:
        cv2.fillPoly(aligned, [_LOWER], (190, 190, 190))
    if Cover.EYES in view:
        for x in (36, 76):
            cv2.ellipse(aligned, (x, 53), (19, 13), 0, 0, 360, (20, 20, 20), -1)
    return aligned


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9))


class Recogniser:
    def __init__(self, path: Path) -> None:
        self._session = runtime.Session(path.read_bytes(), SIZE)

    def embed(self, faces: Array) -> Array:
        return unit(self._session(faces)["fc1"])

    def __call__(self, aligned: Array, views: Sequence[Cover]) -> Array:
        """A unit vector for each view, averaged with that of its mirror image.

        A plain probe against plain photos needs one view, and gains nothing from the mirror.
        """
        faces = np.stack([painted(aligned, view) for view in views])
        if len(views) == 1:
            return self.embed(faces)
        vectors = self.embed(np.concatenate([faces, faces[:, :, ::-1]]))
        return unit(vectors[: len(views)] + vectors[len(views) :])
