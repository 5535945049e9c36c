"""From an uploaded file to a subject's photo, or to a question about it."""

import hashlib
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from django.core.files.base import ContentFile

from accounts import audit
from accounts.models import Action
from dfi.detection import detectors
from dfi.detection.faces import NO_FACE, Face
from dfi.errors import ImageError
from dfi.keypoints import crops
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.matching import matcher, starnet
from dfi.media import images
from dfi.pipeline import Pipeline
from dfi.recognition import quality, recogniser
from dfi.runtime import parallel
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification.models import Enrolment, EnrolmentState, Photo, Subject
from identification.models.keypoints import as_array, keypoint_fields
from identification.serving import cache as warm
from identification.serving import indexing as templates

_LARGEST = 560  # pixels across what is kept of a photo
_STANDS_OUT = 1.3  # how much more prominent than the next a main face is
_SAME_PICTURE = 0.985  # the cosine between two copies of one photo
_SAME_EXPRESSION = 0.2  # their tau; a smile in the same studio can pass the cosine alone
_TAGS = {
    Occlusion.NONE: "none",
    Occlusion.LOWER: "mask",
    Occlusion.EYES: "sunglasses",
    Occlusion.BOTH: "several",
}


@dataclass
class _Seen:
    sha256: str
    pixels: Array  # the whole photo while there is a choice of faces, else the cut-out
    faces: list[Face]
    template: matcher.Template | None = None
    faults: Sequence[str] = ()


def from_attachments(claim: Claim, loaded: warm.Loaded, main_face: bool) -> None:
    uploads = {upload.slot: upload.file for upload in claim.job.attachments.all()}
    rows = list(claim.job.enrolments.filter(state=EnrolmentState.WAITING))
    enrol(claim, loaded, rows, lambda row: storage.read(row.image or uploads[row.pk]), main_face)


def enrol(
    claim: Claim,
    loaded: warm.Loaded,
    rows: Sequence[Enrolment],
    read: Callable[[Enrolment], bytes],
    main_face: bool,
) -> None:
    known = Photo.objects.filter(subject__enrolments__job=claim.job).values_list(
        "subject", "sha256"
    )
    enrolled = set(known.distinct())

    def look(row: Enrolment) -> _Seen | None:
        try:
            data = read(row)
        except (FileNotFoundError, KeyError):
            raise ImageError("The file is gone.") from None
        digest = row.sha256 or hashlib.sha256(data).hexdigest()
        if (row.subject_id, digest) in enrolled:
            return None
        return _look(loaded.pipeline, row, digest, images.read(io.BytesIO(data)), main_face)

    for done, (row, seen) in enumerate(parallel.each(look, rows)):
        claim.report(done / len(rows), f"Photo {done + 1:,} of {len(rows):,}")
        with warm.lock, claim.writing():
            loaded.confirm()
            # Read again: the subject may have been erased or merged meanwhile.
            if fresh := Enrolment.objects.select_related("subject").filter(pk=row.pk).first():
                fresh.image, fresh.faces, fresh.resembles = "", [], None
                fresh.state, fresh.message = _settle(claim, loaded, fresh, seen)
                fresh.save()


def _look(pipeline: Pipeline, row: Enrolment, digest: str, pixels: Array, main_face: bool) -> _Seen:
    if row.faces:
        chosen = row.faces[0]
        face = Face(
            np.array(chosen["box"]),
            as_array(chosen["points"]),
            np.array(chosen["hidden"]) if chosen["hidden"] else None,
        )
        faces = [face.moved(pixels.shape[1] / row.width)]
    else:
        faces = pipeline.faces(pixels)
    if not faces:
        raise ImageError(NO_FACE)
    if len(faces) > 1:
        first, second = (detectors.prominence(face.box, pixels.shape) for face in faces[:2])
        if not main_face or first < _STANDS_OUT * second:
            return _Seen(digest, pixels, faces)
    pixels, face = _cut_out(pixels, faces[0])
    if row.faces:  # the model in service may have changed since the question was put
        located = pipeline.keypoint_model(pixels, [crops.CropBox.around(face.points)])[0]
        face = replace(face, points=located.points, hidden=located.hidden)
    faults = quality.faults(face.points, recogniser.align(pixels, face.points))
    if not faults and quality.is_small(face.points):
        faults = ["small"]
    return _Seen(digest, pixels, [face], pipeline.template(pixels, face), faults)


def _cut_out(pixels: Array, face: Face) -> tuple[Array, Face]:
    """By the detector's box, so that a poor keypoint model cannot spoil what is kept."""
    side = round(Photo.BOXES_ACROSS * face.box[2:].max())
    size = min(side, _LARGEST)
    # On whole pixels, so that a face of ordinary size is copied and not resampled.
    x, y = (face.box[:2] + face.box[2:] / 2 - side / 2).round()
    matrix = crops.CropBox(x + (side - 1) / 2, y + (side - 1) / 2, side).matrix(size)
    return crops.warp(pixels, matrix, size), face.moved(size / side, np.array([x, y]))


def _settle(
    claim: Claim, loaded: warm.Loaded, row: Enrolment, seen: _Seen | ImageError | None
) -> tuple[str, str]:
    subject = row.subject
    if isinstance(seen, ImageError):
        return EnrolmentState.REFUSED, str(seen)
    if subject is None or subject.consent_ended:
        return EnrolmentState.REFUSED, "The subject's consent has ended."
    if (
        seen is None
        or subject.photos.filter(sha256=seen.sha256).exists()
        or _is_copy(subject, seen)
    ):
        return EnrolmentState.DUPLICATE, "This subject already has this photo."
    row.sha256 = seen.sha256
    if seen.template is None:
        _keep_for_question(row, seen)
        return EnrolmentState.WHICH_FACE, f"The photo shows {len(seen.faces)} faces."
    if not row.confirmed and (other := _resembles(loaded, subject, seen)):
        _keep_for_question(row, seen)
        row.resembles_id = other
        return EnrolmentState.LOOKS_LIKE_ANOTHER, "This face looks like another subject's."
    face = seen.faces[0]
    row.photo = Photo.objects.create(
        subject=subject,
        sha256=seen.sha256,
        disguise=row.disguise or _TAGS[face.occlusion],
        faults=list(seen.faults),
        **_image(seen.pixels),
        **keypoint_fields(face.points, face.hidden),
    )
    templates.store(loaded, row.photo, templates.fields(face, seen.template.vectors))
    audit.record(claim.job.user, Action.ENROLLED, f"photo {row.photo.pk} of subject {subject.pk}")
    poor = (
        f"The face is {' and '.join(seen.faults)}. Add a sharp, frontal, closer photo if you can."
    )
    return EnrolmentState.ENROLLED, poor if seen.faults else ""


def _is_copy(subject: Subject, seen: _Seen) -> bool:
    """The same picture in another size or format."""
    if seen.template is None or seen.template.vectors is None:
        return False
    whole, angles = seen.template.vectors[0], starnet.angles(seen.template.points)
    return any(
        np.frombuffer(packed, "<f4", len(whole)) @ whole > _SAME_PICTURE
        and starnet.tau(angles, starnet.angles(as_array(points))) < _SAME_EXPRESSION
        for points, packed in subject.photos.values_list("templates__points", "templates__vectors")
        if len(packed or b"") == seen.template.vectors.nbytes
    )


def _resembles(loaded: warm.Loaded, subject: Subject, seen: _Seen) -> int | None:
    # A group photo may well be enrolled for each person in it; their points then differ.
    for twin in Photo.objects.filter(sha256=seen.sha256).exclude(subject=subject):
        if np.allclose(twin.point_array, seen.faces[0].points, atol=0.05):
            return twin.subject_id
    if seen.template is None or seen.template.vectors is None:
        return None
    everyone = loaded.gallery()
    threshold = loaded.calibration.match_threshold(len(everyone))
    best = everyone.rank(seen.template, 2)
    return next(
        (one.subject for one in best if one.subject != subject.pk and one.score >= threshold), None
    )


def _image(pixels: Array) -> dict[str, Any]:
    jpeg = ContentFile(images.to_jpeg(pixels, longest=images.STORED_SIDE), "photo")
    return {"image": jpeg, "width": pixels.shape[1], "height": pixels.shape[0]}


def _keep_for_question(row: Enrolment, seen: _Seen) -> None:
    for name, value in _image(seen.pixels).items():
        setattr(row, name, value)
    row.faces = [
        {"box": face.box.tolist(), **keypoint_fields(face.points, face.hidden)}
        for face in seen.faces
    ]
