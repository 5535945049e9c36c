"""From a detector's proposals to faces: the keypoint network confirms or rejects each."""

import math

import numpy as np

from dfi.detection import detectors
from dfi.detection.detectors import PLAUSIBLE, Detection, Detector
from dfi.detection.faces import Face
from dfi.errors import ImageError
from dfi.keypoints.crops import CropBox
from dfi.keypoints.model import KeypointModel
from dfi.keypoints.points import Array

MAX_FACES = 300
_HINTS = 4  # that are followed up in a photo
_SMALLEST_HINT = 36  # pixels across its crop
_SAME_FACE = 0.3  # crops' sides between the centres of two proposals for one face
# The more confident the detector, the more uncertain the compact network may be. On faces in heavy
# disguise its uncertainty is 0.03 to 0.038; on things that are no face, seldom under 0.037.
_UNCERTAINTY_ALLOWED = ((0.85, math.inf), (0.6, 0.047), (PLAUSIBLE, 0.042), (0, 0.036))
_BOX_IN_CROP = np.array([-0.36, -0.5, 0.72, 0.92])  # a usual face's box, from the crop's centre


class FaceFinder:
    """Finds the faces of a photo with their keypoints."""

    def __init__(self, detector: Detector, keypoint_model: KeypointModel) -> None:
        self._detector = detector
        self._keypoint_model = keypoint_model

    def __call__(self, pixels: Array, found: list[Detection] | None = None) -> list[Face]:
        """Return every face, the main one first. `found` holds any detections made before."""
        if found is None:
            found = self._detector(pixels)
        plausible = [one for one in found if one.confidence >= PLAUSIBLE]
        if len(plausible) > MAX_FACES:
            raise ImageError(f"The photo has more than {MAX_FACES} faces. Crop it into parts.")
        faces = self._confirmed(pixels, plausible, known=[])
        if self._keypoint_model.flags_hidden:  # only that network can reject a false hint
            hints = [one for one in found[len(plausible) :] if _may_be_another(one, faces)]
            faces = self._confirmed(pixels, hints[:_HINTS], known=faces)
            if not faces:
                hints = self._detector(pixels, again=True)
                faces = self._confirmed(pixels, hints[:_HINTS], known=[])
        return sorted(faces, key=lambda face: -detectors.prominence(face.box, pixels.shape))

    def _confirmed(self, pixels: Array, found: list[Detection], known: list[Face]) -> list[Face]:
        """Return the known faces, and those of the detections that are further faces."""
        faces = list(known)
        taken = [CropBox.around(face.points) for face in known]
        predictions = self._keypoint_model(pixels, [one.crop_box for one in found])
        for detection, prediction in zip(found, predictions, strict=True):
            crop_box = CropBox.around(prediction.points)
            if self._keypoint_model.flags_hidden:
                is_no_face = prediction.uncertainty > _uncertainty_allowed(detection)
                is_known = any(other.offset(crop_box) < _SAME_FACE for other in taken)
                if is_no_face or is_known:
                    continue
            box = detection.box
            if detection.confidence < PLAUSIBLE:  # a hint's own box is often far off
                box = np.array([crop_box.x, crop_box.y, 0, 0]) + crop_box.side * _BOX_IN_CROP
            box = _clipped(box, pixels)
            faces.append(Face(box, prediction.points, prediction.hidden, prediction.uncertainty))
            taken.append(crop_box)
        return faces


def _uncertainty_allowed(detection: Detection) -> float:
    return next(limit for least, limit in _UNCERTAINTY_ALLOWED if detection.confidence >= least)


def _may_be_another(hint: Detection, faces: list[Face]) -> bool:
    """Tell whether a hint is worth its time: apart from the known faces, and about as large."""
    if not faces:
        return True
    boxes = [CropBox.around(face.points) for face in faces]
    usual = np.median([box.side for box in boxes])
    as_large = max(_SMALLEST_HINT, 0.65 * usual) < hint.crop_box.side < 1.6 * usual
    apart = all(box.offset(hint.crop_box) > 0.7 for box in boxes)
    return bool(as_large) and apart


def _clipped(box: Array, pixels: Array) -> Array:
    size = pixels.shape[1::-1]
    start = np.clip(box[:2], 0, size)
    stop = np.clip(box[:2] + box[2:], 0, size)
    return np.concatenate([start, stop - start])
