"""Photo, faces, keypoints, template, ranked subjects, decision."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic

import numpy as np

from dfi.detection import detectors
from dfi.detection.detectors import PLAUSIBLE, Detection
from dfi.detection.faces import Face, Track
from dfi.errors import ImageError
from dfi.keypoints.crops import CropBox
from dfi.keypoints.occlusion import VIEWS, Occlusion
from dfi.keypoints.points import Array
from dfi.matching import calibration, decisions
from dfi.matching.decisions import Decision, Method
from dfi.matching.matcher import Candidate, Key, Matcher, Template
from dfi.recognition import quality, recogniser
from dfi.runtime import parallel
from dfi.runtime.hub import Models

if TYPE_CHECKING:  # importing it loads PyTorch
    from dfi.keypoints.model import KeypointModel

MAX_FACES = 300
_HINTS = 4  # that are followed up in a photo
_SMALLEST_HINT = 36  # pixels across its frame
# The more confident the detector, the more doubt the compact network may have. On faces in heavy
# disguise its doubt is 0.03 to 0.038; on things that are no face, seldom under 0.037.
_DOUBT_ALLOWED = ((0.85, math.inf), (0.6, 0.052), (PLAUSIBLE, 0.042), (0, 0.036))


@dataclass(frozen=True)
class Result(Generic[Key]):
    face: Face
    decision: Decision
    reason: str
    candidates: list[Candidate[Key]]


class Pipeline:
    """Without `models` it finds faces with Viola-Jones and can match by star-net alone."""

    def __init__(
        self, keypoint_model: "KeypointModel", models: Models | None, *, viola_jones: bool = False
    ) -> None:
        self.keypoint_model = keypoint_model
        self.detector: detectors.Detector = (
            detectors.YuNet(models.detector)
            if models and not viola_jones
            else detectors.ViolaJones()
        )
        self.recogniser = (
            recogniser.Recogniser(models.recogniser, str(keypoint_model.device)) if models else None
        )

    def warm(self) -> None:
        """Each network gets ready on its first few images, which should be nobody's search."""
        blank = np.zeros((8, self.keypoint_model.size, self.keypoint_model.size, 3), np.uint8)
        self.keypoint_model.run(blank)
        list(parallel.each(self.detector, blank))
        if self.recogniser:
            self.recogniser.embed(blank[:, : recogniser.SIZE, : recogniser.SIZE])

    def supplied_calibration(self) -> calibration.Calibration:
        described = self.recogniser.spec if self.recogniser else None
        return calibration.supplied(self.keypoint_model.digest, described)

    def faces(self, pixels: Array, found: list[Detection] | None = None) -> list[Face]:
        """Every face, the main one first. `found` is the detector's answer, if it has run."""
        found = self.detector(pixels) if found is None else found
        plausible = [one for one in found if one.confidence >= PLAUSIBLE]
        if len(plausible) > MAX_FACES:
            raise ImageError(f"The photo has more than {MAX_FACES} faces. Crop it into parts.")
        faces = self._confirmed(pixels, plausible, [])
        if self.keypoint_model.flags_hidden:
            hints = [one for one in found[len(plausible) :] if _may_be_another(one, faces)]
            faces = self._confirmed(pixels, hints[:_HINTS], faces)
            faces = faces or self._confirmed(pixels, self.detector(pixels, again=True)[:_HINTS], [])
        return sorted(faces, key=lambda face: -detectors.prominence(face.box, pixels.shape))

    def _confirmed(self, pixels: Array, found: list[Detection], known: list[Face]) -> list[Face]:
        """The known faces, and those of the detections that are further faces."""
        faces, taken = list(known), [CropBox.around(face.points) for face in known]
        for one, located in zip(
            found, self.keypoint_model(pixels, [one.frame for one in found]), strict=True
        ):
            doubt = 0.0 if located.spread is None else float(located.spread.mean())
            allowed = next(limit for least, limit in _DOUBT_ALLOWED if one.confidence >= least)
            frame, box = CropBox.around(located.points), one.box
            if self.keypoint_model.flags_hidden and (
                doubt > allowed or any(other.offset(frame) < 0.3 for other in taken)
            ):
                continue
            if one.confidence < PLAUSIBLE:  # a hint's own box is often far off
                box = np.array([frame.x, frame.y, 0, 0]) + frame.side * np.array(
                    [-0.36, -0.5, 0.72, 0.92]
                )
            faces.append(Face(_inside(box, pixels), located.points, located.hidden, doubt))
            taken.append(frame)
        return faces

    def template(self, pixels: Array, face: Face) -> Template:
        """With every view, as for enrolment."""
        return self.describe(track_of(pixels, face), VIEWS)

    def describe(self, track: Track, views: Sequence[Occlusion]) -> Template:
        vectors = (
            self.recogniser([(track.aligned, views)])[0] if self.recogniser and views else None
        )
        return Template(track.face.points, track.face.occlusion, vectors)

    def identify(
        self, tracks: Sequence[Track], gallery: Matcher[Key], method: Method, top: int
    ) -> list[Result[Key]]:
        """All the faces go through the recogniser as one batch."""
        if method == Method.STAR_NET or not (self.recogniser and tracks):
            ranked = [(one.face, gallery.rank(self.describe(one, ()), top)) for one in tracks]
            reason = decisions.STAR_NET_REASON
            return [Result(face, Decision.REVIEW, reason, best) for face, best in ranked]
        described = self.recogniser(
            [(t.aligned, gallery.views_for(t.face.occlusion)) for t in tracks]
        )
        results = []
        for track, vectors in zip(tracks, described, strict=True):
            face = track.face
            candidates = gallery.rank(Template(face.points, face.occlusion, vectors), max(top, 2))
            decision, reason = decisions.decide(
                candidates,
                gallery.calibration,
                len(gallery),
                face.occlusion,
                quality.faults(face.points, track.aligned[0]),
            )
            results.append(Result(face, decision, reason, candidates[:top]))
        return results


def _may_be_another(hint: Detection, faces: list[Face]) -> bool:
    """Beside known faces, a hint is worth its time only if it is apart from them and as large."""
    if not faces:
        return True
    frames = [CropBox.around(face.points) for face in faces]
    usual = np.median([frame.side for frame in frames])
    alike = max(_SMALLEST_HINT, 0.65 * usual) < hint.frame.side < 1.6 * usual
    return bool(alike) and all(frame.offset(hint.frame) > 0.7 for frame in frames)


def track_of(pixels: Array, face: Face) -> Track:
    return Track(face, [recogniser.align(pixels, face.points)])


def _inside(box: Array, pixels: Array) -> Array:
    start, stop = (
        np.clip(corner, 0, pixels.shape[1::-1]) for corner in (box[:2], box[:2] + box[2:])
    )
    return np.concatenate([start, stop - start])
