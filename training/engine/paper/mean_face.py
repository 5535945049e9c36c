"""The baseline that a network must beat: the average face, set into the detector's crop."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from dfi.detection.detectors import PLAUSIBLE, Detector
from dfi.detection.faces import Face
from dfi.keypoints import crops
from dfi.keypoints.points import COUNT, Array
from training.engine.data.samples import Sample
from training.engine.evaluation import keypoints
from training.engine.evaluation.keypoints import FaceFinder

_SIDE = 100  # of the crop in which the average is kept


def fit(detector: Detector, samples: Sequence[Sample]) -> FaceFinder:
    """Average where the samples' points lie in their crops, and return a finder that guesses so."""
    # A guess whose first two points are the crop's top corners tells where that crop lies.
    corners = np.zeros((COUNT, 2))
    corners[1] = _SIDE, 0
    in_crops = []
    for sample in samples:
        face = keypoints.labelled_face(_guess(detector, corners, sample.read()), sample.points)
        if face:
            to_crop = crops.similarity(face.points[:2], corners[:2])
            in_crops.append(crops.transform(to_crop, sample.points))
    return partial(_guess, detector, np.nanmean(in_crops, axis=0))


def _guess(detector: Detector, points: Array, pixels: Array) -> list[Face]:
    """Set the same points into the crop of every plausible detection."""
    faces = []
    for detection in detector(pixels):
        if detection.confidence >= PLAUSIBLE:
            to_photo = crops.invert(detection.crop_box.matrix(_SIDE))
            faces.append(Face(detection.box, crops.transform(to_photo, points), None))
    return faces
