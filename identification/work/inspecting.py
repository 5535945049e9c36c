"""Finding the face in a photo that is being enrolled. Nothing here touches the database."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dfi.detection import detectors, turning
from dfi.detection.faces import NO_FACE, Face, Track
from dfi.errors import ImageError
from dfi.keypoints import crops
from dfi.keypoints.points import Array
from dfi.media import images
from dfi.media.pyramid import Pyramid
from dfi.pipeline import Pipeline
from dfi.recognition import quality
from dfi.recognition.templates import Template
from identification.models import Enrolment, Photo
from identification.models.keypoints import as_array

_LARGEST_CUT_OUT = 560  # pixels across
_STANDS_OUT = 1.3  # how much more prominent than the next a main face is


@dataclass(frozen=True)
class InspectedPhoto:
    """A photo's one face with its template, or else the faces that a person must choose from."""

    sha256: str
    jpeg: bytes  # the whole photo while there is a choice of faces, else the cut-out
    size: tuple[int, int]  # the width and height that the faces refer to; the JPEG may be reduced
    faces: list[Face]
    template: Template | None = None
    faults: Sequence[str] = ()


def inspect(
    pipeline: Pipeline, enrolment: Enrolment, sha256: str, pixels: Array, main_face: bool
) -> InspectedPhoto:
    """Find the face to enrol, cut it out, judge its quality and make its template."""
    already_chosen = bool(enrolment.faces)
    photo = Pyramid(pixels)
    faces = [_chosen_face(enrolment, pixels)] if already_chosen else pipeline.faces(photo)
    if not faces:
        raise ImageError(NO_FACE)
    if len(faces) > 1 and not (main_face and _first_stands_out(faces, pixels)):
        jpeg = images.to_jpeg(images.reduced(photo, images.STORED_SIDE))
        return InspectedPhoto(sha256, jpeg, _size(pixels), faces)

    cut_out, face = _cut_out(photo, faces[0])
    if already_chosen:  # the model in service may have changed since the question was put
        located = pipeline.keypoint_model(cut_out, [face.crop_box])[0]
        face = replace(
            face, points=located.points, hidden=located.hidden, uncertainty=located.uncertainty
        )
    if pipeline.keypoint_model.flags_hidden:
        cut_out, face = _stood_up(cut_out, face)
    (template,) = pipeline.templates([Track.of(cut_out, face)])
    faults = template.faults
    if not faults and quality.is_small(face.points):
        faults = ["small"]
    return InspectedPhoto(sha256, images.to_jpeg(cut_out), _size(cut_out), [face], template, faults)


def _size(pixels: Array) -> tuple[int, int]:
    height, width, _ = pixels.shape
    return width, height


def _chosen_face(enrolment: Enrolment, pixels: Array) -> Face:
    """Return the face that a person picked, scaled to the stored copy of the photo."""
    chosen = enrolment.faces[0]
    hidden = np.array(chosen["hidden"]) if chosen["hidden"] else None
    face = Face(np.array(chosen["box"]), as_array(chosen["points"]), hidden)
    return face.moved(pixels.shape[1] / enrolment.width)


def _first_stands_out(faces: list[Face], pixels: Array) -> bool:
    first = detectors.prominence(faces[0].box, pixels.shape)
    second = detectors.prominence(faces[1].box, pixels.shape)
    return first >= _STANDS_OUT * second


def _cut_out(photo: Pyramid, face: Face) -> tuple[Array, Face]:
    """Cut a square around the detector's box, which a poor keypoint model cannot spoil."""
    side = round(Photo.BOXES_ACROSS * face.box[2:].max())
    size = min(side, _LARGEST_CUT_OUT)
    centre = face.box[:2] + face.box[2:] / 2
    # On whole pixels, so that a face of ordinary size is copied and not resampled.
    left, top = (centre - side / 2).round()
    crop_box = crops.CropBox(left + (side - 1) / 2, top + (side - 1) / 2, side)
    cut_out = crops.warp(photo, crop_box.matrix(size), size)
    return cut_out, face.moved(size / side, np.array([left, top]))


def _stood_up(cut_out: Array, face: Face) -> tuple[Array, Face]:
    """Turn a face that surely lies on its side or upside down, since a stored one is upright."""
    turns = turning.quarter_turns(face) if face.uncertainty < turning.MOST_UNCERTAINTY else 0
    return turning.turned(cut_out, turns), turning.turned_face(face, cut_out.shape, turns)
