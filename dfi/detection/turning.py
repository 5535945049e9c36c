"""Telling whether a photo lies on its side or upside down, and bringing its faces back."""

import math
import statistics
from dataclasses import dataclass, replace

import cv2
import numpy as np

from dfi.detection.faces import Face
from dfi.keypoints import crops
from dfi.keypoints.points import Array

# The detector gives a face that is upside down up to 0.92, and the compact network an uncertainty
# of 0.029 or more. Most upright faces, masked ones too, are beyond one of the two.
_SURE_CONFIDENCE = 0.92
_SURE_UNCERTAINTY = 0.029
LEAST_CONFIDENCE = 0.75  # in a face of the turned photo
MOST_UNCERTAINTY = 0.042  # of any face that is believed to be the right way up
_SURER = 0.06  # the gain in confidence by which the detector clearly prefers a reading
_CLEARER = 0.9  # the ratio of uncertainties by which the keypoint network does
_ROTATIONS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}


@dataclass(frozen=True)
class Reading:
    """The faces that a photo shows one way up."""

    faces: list[Face]
    confidence: float  # the detector's highest

    @property
    def uncertainty(self) -> float:
        """Return the usual face's uncertainty, which is infinite unless most faces stand up."""
        standing = [
            face.uncertainty if quarter_turns(face) == 0 else math.inf for face in self.faces
        ]
        return statistics.median(standing) if standing else math.inf

    @property
    def is_doubtful(self) -> bool:
        """Tell whether it is worth trying the photo turned."""
        detector_is_sure = self.confidence >= _SURE_CONFIDENCE
        return self.uncertainty >= (MOST_UNCERTAINTY if detector_is_sure else _SURE_UNCERTAINTY)

    def is_clearer_than(self, other: "Reading") -> bool:
        """Tell whether the keypoint network prefers this reading, and either network by far."""
        much_surer = self.confidence > other.confidence + _SURER
        to_beat = other.uncertainty * (1 if much_surer else _CLEARER)
        return self.uncertainty < min(MOST_UNCERTAINTY, to_beat)


def quarter_turns(face: Face) -> int:
    """Count the quarter turns, anticlockwise, that would stand this face up."""
    return round(face.crop_box.angle / (math.pi / 2)) % 4


def turned(pixels: Array, turns: int) -> Array:
    """Turn a photo anticlockwise by quarter turns."""
    return cv2.rotate(pixels, _ROTATIONS[turns % 4]) if turns % 4 else pixels


def turned_face(face: Face, shape: tuple[int, ...], turns: int) -> Face:
    """Return where a face lies once its photo, of this shape, has been `turned`."""
    height, width = shape[:2]
    for _ in range(turns % 4):
        left, top, across, down = face.box
        box = np.array([top, width - left - across, down, across])
        points = crops.transform(np.array([[0, 1, 0], [-1, 0, width - 1]]), face.points)
        face = replace(face, box=box, points=points)
        height, width = width, height
    return face
