"""From a detector's proposals to faces: the keypoint network confirms or rejects each."""

import math
import statistics
from itertools import islice

import numpy as np

from dfi.detection import detectors, turning
from dfi.detection.detectors import PLAUSIBLE, Detection, Detector
from dfi.detection.faces import Face
from dfi.detection.turning import Reading
from dfi.errors import ImageError
from dfi.keypoints.model import KeypointModel, Prediction
from dfi.keypoints.points import LIPS, Array
from dfi.media import images
from dfi.media.pyramid import Pixels, Pyramid

MAX_FACES = 300
_AT_ONCE = 64  # detections that are given to the keypoint network
_TURNED_SIDE = 1600  # pixels across the copy in which the other ways up are tried
_APART = 0.7  # crops' sides between the centres of two different faces
_HINTS = 4  # that are followed up in a photo
_SMALLEST_HINT = 36  # pixels across its crop
_SAME_FACE = 0.3  # crops' sides between the centres of two proposals for one face
# The more confident the detector, the more uncertain the compact network may be. On faces in heavy
# disguise its uncertainty is up to 0.035; on things that are no face, seldom under 0.04.
_SURELY_A_FACE = 0.036
_UNCERTAINTY_ALLOWED = ((0.85, math.inf), (0.6, 0.058), (PLAUSIBLE, 0.046), (0, _SURELY_A_FACE))
_NO_FACE = 0.07  # the uncertainty of a first pass that is not worth a second
_BOX_IN_CROP = np.array([-0.36, -0.5, 0.72, 0.92])  # a usual face's box, from the crop's centre


class FaceFinder:
    """Finds the faces of a photo with their keypoints."""

    def __init__(self, detector: Detector, keypoint_model: KeypointModel) -> None:
        self._detector = detector
        self._keypoint_model = keypoint_model

    def __call__(self, pixels: Pixels) -> list[Face]:
        """Return every face of a photo that may lie any way up, the main one first."""
        photo = Pyramid.of(pixels)
        upright = self._reading(photo)
        faces = upright.faces
        # Viola-Jones and the paper's networks cannot say how sure they are.
        can_doubt = self._keypoint_model.flags_hidden and isinstance(
            self._detector, detectors.YuNet
        )
        if can_doubt and upright.is_doubtful:
            faces = self._if_turned(photo, upright) or faces
        return _main_first(faces, photo)

    def upright(self, pixels: Pixels) -> list[Face]:
        """Return every face of a picture that is taken to be upright, the main one first."""
        photo = Pyramid.of(pixels)
        return _main_first(self._reading(photo).faces, photo)

    def _reading(self, photo: Pyramid) -> Reading:
        found = self._detector(photo)
        plausible = [one for one in found if one.confidence >= PLAUSIBLE]
        faces: list[Face] = []
        for start in range(0, len(plausible), _AT_ONCE):
            faces = self._confirmed(photo, plausible[start : start + _AT_ONCE], known=faces)
            if len(faces) > MAX_FACES:
                raise ImageError(f"The photo has more than {MAX_FACES} faces. Crop it into parts.")
        if self._keypoint_model.flags_hidden:  # only that network can reject a false hint
            hints = _worth_following(found[len(plausible) :], faces)
            faces = self._confirmed(photo, hints, known=faces)
            if not faces:
                hints = self._detector(photo, again=True)
                faces = self._confirmed(photo, hints[:_HINTS], known=[])
        return Reading(faces, _confidence(found))

    def _if_turned(self, photo: Pyramid, upright: Reading) -> list[Face]:
        """Return the faces that turning the photo shows, if both networks prefer it so."""
        small = images.reduced(photo, _TURNED_SIDE)
        confidences = {
            turns: _confidence(self._detector(turning.turned(small, turns))) for turns in (1, 2, 3)
        }
        turns = max(confidences, key=confidences.__getitem__)
        if confidences[turns] <= max(turning.LEAST_CONFIDENCE, upright.confidence):
            return []
        other_way = Pyramid(turning.turned(photo.pixels, turns))
        reading = self._reading(other_way)
        if not reading.is_clearer_than(upright):
            return []
        faces = [turning.turned_face(face, other_way.shape, -turns) for face in reading.faces]
        # Somebody may stand upright beside somebody who lies down.
        return faces + [
            face
            for face in upright.faces
            if face.uncertainty < turning.MOST_UNCERTAINTY
            and all(other.crop_box.offset(face.crop_box) > _APART for other in faces)
        ]

    def _confirmed(self, photo: Pyramid, found: list[Detection], known: list[Face]) -> list[Face]:
        """Return the known faces, and those of the detections that are further faces."""
        model = self._keypoint_model
        first = model.predict(photo, [one.crop_box for one in found])
        # A hint beside a heavily disguised face still leads to it, so a photo with no face yet
        # gets a second pass on each.
        has_face = bool(known) or any(one.uncertainty < _SURELY_A_FACE for one in first)
        no_face = _NO_FACE if has_face else math.inf
        promising = [
            (detection, prediction)
            for detection, prediction in zip(found, first, strict=True)
            if self._is_further_face(
                prediction, max(no_face, _uncertainty_allowed(detection)), known
            )
        ]
        refined = model.refine(photo, [prediction for _, prediction in promising])
        faces = list(known)
        for (detection, _), prediction in zip(promising, refined, strict=True):
            if self._is_further_face(prediction, _uncertainty_allowed(detection), faces):
                faces.append(_face(detection, prediction, photo))
        return faces

    def _is_further_face(
        self, prediction: Prediction, most_uncertainty: float, known: list[Face]
    ) -> bool:
        if not self._keypoint_model.flags_hidden:  # the paper's networks cannot say "no face"
            return True
        if prediction.uncertainty > most_uncertainty:
            return False
        return all(face.crop_box.offset(prediction.face_box) >= _SAME_FACE for face in known)


def _face(detection: Detection, prediction: Prediction, photo: Pyramid) -> Face:
    box = detection.box
    # A hint's own box is often far off.
    if detection.confidence < PLAUSIBLE or _misses_the_mouth(box, prediction):
        crop = prediction.face_box
        box = np.array([crop.x, crop.y, 0, 0]) + crop.side * _BOX_IN_CROP
    return Face(_clipped(box, photo), prediction.points, prediction.hidden, prediction.uncertainty)


def _misses_the_mouth(box: Array, prediction: Prediction) -> bool:
    """Tell whether a box stops short of lips that are surely placed, as one above a scarf may."""
    if prediction.hidden is None or prediction.uncertainty >= _SURELY_A_FACE:
        return False
    mouth = prediction.points[LIPS].mean(axis=0)
    return bool((mouth < box[:2]).any() or (mouth > box[:2] + box[2:]).any())


def _confidence(found: list[Detection]) -> float:
    return found[0].confidence if found else 0.0


def _main_first(faces: list[Face], photo: Pyramid) -> list[Face]:
    return sorted(faces, key=lambda face: -detectors.prominence(face.box, photo.shape))


def _uncertainty_allowed(detection: Detection) -> float:
    return next(limit for least, limit in _UNCERTAINTY_ALLOWED if detection.confidence >= least)


def _worth_following(hints: list[Detection], faces: list[Face]) -> list[Detection]:
    """Choose the surest few of the hints that are apart from the faces, and about as large."""
    if not faces:
        return hints[:_HINTS]
    usual = statistics.median(face.crop_box.side for face in faces)
    chosen = (
        hint
        for hint in hints
        if max(_SMALLEST_HINT, 0.65 * usual) < hint.crop_box.side < 1.6 * usual
        and all(face.crop_box.offset(hint.crop_box) > _APART for face in faces)
    )
    return list(islice(chosen, _HINTS))


def _clipped(box: Array, photo: Pyramid) -> Array:
    size = photo.shape[1::-1]
    start = np.clip(box[:2], 0, size)
    stop = np.clip(box[:2] + box[2:], 0, size)
    return np.concatenate([start, stop - start])
