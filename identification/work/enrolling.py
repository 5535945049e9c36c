"""Turning an uploaded file into a subject's photo, or into a question about it."""

import hashlib
import io
from collections.abc import Callable, Sequence

import numpy as np
from django.core.files.base import ContentFile

from accounts import audit
from accounts.models import Action
from dfi.errors import ImageError
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.matching import starnet
from dfi.media import images
from dfi.runtime import parallel
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification.models import Enrolment, EnrolmentState, Photo, Subject
from identification.models.keypoints import keypoint_fields
from identification.serving import templates
from identification.serving.cache import LoadedIndex
from identification.work.inspecting import InspectedPhoto, inspect

_SAME_PICTURE = 0.985  # the cosine between two copies of one photo
_SAME_EXPRESSION = 0.2  # their tau; a smile in the same studio can pass the cosine alone
_DISGUISE_OF = {
    Occlusion.NONE: "none",
    Occlusion.LOWER: "mask",
    Occlusion.EYES: "sunglasses",
    Occlusion.BOTH: "several",
}


def from_attachments(claim: Claim, loaded: LoadedIndex, main_face: bool) -> None:
    """Enrol the photos that were uploaded with a job, or kept for a question now answered."""
    uploads = {upload.slot: upload.file for upload in claim.job.attachments.all()}

    def read(enrolment: Enrolment) -> bytes:
        return storage.read(enrolment.image or uploads[enrolment.pk])

    enrol_waiting(claim, loaded, read, main_face)


def enrol_waiting(
    claim: Claim, loaded: LoadedIndex, read: Callable[[Enrolment], bytes], main_face: bool
) -> None:
    """Settle each of a job's waiting enrolments, in a transaction of its own."""
    waiting = list(claim.job.enrolments.filter(state=EnrolmentState.WAITING))
    photos = Photo.objects.filter(subject__enrolments__job=claim.job)
    enrolled = set(photos.values_list("subject", "sha256").distinct())

    def inspect_if_new(enrolment: Enrolment) -> InspectedPhoto | None:
        try:
            data = read(enrolment)
        except (FileNotFoundError, KeyError):
            raise ImageError("The file is gone.") from None
        sha256 = enrolment.sha256 or hashlib.sha256(data).hexdigest()
        if (enrolment.subject_id, sha256) in enrolled:
            return None
        pixels = images.read(io.BytesIO(data))
        return inspect(loaded.pipeline, enrolment, sha256, pixels, main_face)

    for done, (enrolment, inspected) in enumerate(parallel.each(inspect_if_new, waiting)):
        claim.report(done / len(waiting), f"Photo {done + 1:,} of {len(waiting):,}")
        with loaded.lock, claim.writing():
            loaded.require_in_service()
            # Read again: the subject may have been erased or merged meanwhile.
            fresh = Enrolment.objects.select_related("subject").filter(pk=enrolment.pk).first()
            if fresh:
                fresh.forget_question()
                fresh.state, fresh.message = _settle(claim, loaded, fresh, inspected)
                fresh.save()


def retemplate(claim: Claim, loaded: LoadedIndex, photo_id: int) -> None:
    """Make a photo's template again, unless the photo has been erased."""
    photos = Photo.objects.filter(pk=photo_id)
    photo = photos.first()
    if photo is None:
        return
    template = templates.of_photo(loaded.pipeline, photo)
    with claim.writing():
        if photos.exists():
            loaded.store(photo, template)


def _settle(
    claim: Claim,
    loaded: LoadedIndex,
    enrolment: Enrolment,
    inspected: InspectedPhoto | ImageError | None,
) -> tuple[EnrolmentState, str]:
    """Enrol a photo, refuse it or keep it for a question. Returns the state and its message."""
    subject = enrolment.subject
    if isinstance(inspected, ImageError):
        return EnrolmentState.REFUSED, str(inspected)
    if subject is None or subject.consent_ended:
        return EnrolmentState.REFUSED, "The subject's consent has ended."
    if inspected is None or _is_duplicate(subject, inspected):
        return EnrolmentState.DUPLICATE, "This subject already has this photo."

    enrolment.sha256 = inspected.sha256
    if inspected.template is None:
        _keep_for_question(enrolment, inspected)
        return EnrolmentState.WHICH_FACE, f"The photo shows {len(inspected.faces)} faces."
    if not enrolment.confirmed and (other := _resembled_subject(loaded, subject, inspected)):
        _keep_for_question(enrolment, inspected)
        enrolment.resembles_id = other
        return EnrolmentState.LOOKS_LIKE_ANOTHER, "This face looks like another subject's."

    face = inspected.faces[0]
    photo = Photo(
        subject=subject,
        sha256=inspected.sha256,
        disguise=enrolment.disguise or _DISGUISE_OF[face.occlusion],
        faults=list(inspected.faults),
        **keypoint_fields(face.points, face.hidden),
    )
    _set_image(photo, inspected.pixels)
    photo.save()
    enrolment.photo = photo
    loaded.store(photo, templates.as_row(face, inspected.template))
    audit.record(claim.job.user, Action.ENROLLED, f"photo {photo.pk} of subject {subject.pk}")
    return EnrolmentState.ENROLLED, _advice(inspected.faults)


def _advice(faults: Sequence[str]) -> str:
    if not faults:
        return ""
    return f"The face is {' and '.join(faults)}. Add a sharp, frontal, closer photo if you can."


def _is_duplicate(subject: Subject, inspected: InspectedPhoto) -> bool:
    """Tell whether a subject has this file, or the same picture in another size or format."""
    if subject.photos.filter(sha256=inspected.sha256).exists():
        return True
    new = inspected.template
    if new is None or new.vectors is None:
        return False
    stored = subject.photos.values_list(
        "templates__points", "templates__hidden", "templates__vectors"
    )
    for points, hidden, packed in stored:
        if not packed:
            continue
        old = templates.from_columns(points, hidden, packed)
        if old.vectors is None or old.vectors.shape != new.vectors.shape:
            continue  # another recogniser's, in an index that is being built
        cosine = old.vectors[0] @ new.vectors[0]  # of the whole faces
        tau = starnet.tau(starnet.angles(new.points), starnet.angles(old.points))
        if cosine > _SAME_PICTURE and tau < _SAME_EXPRESSION:
            return True
    return False


def _resembled_subject(
    loaded: LoadedIndex, subject: Subject, inspected: InspectedPhoto
) -> int | None:
    """Return the id of another subject who has this very face, or whom it would match."""
    # A group photo may well be enrolled for each person in it; their points then differ.
    for twin in Photo.objects.filter(sha256=inspected.sha256).exclude(subject=subject):
        if np.allclose(twin.point_array, inspected.faces[0].points, atol=0.05):
            return twin.subject_id
    if inspected.template is None or inspected.template.vectors is None:
        return None
    others = loaded.matcher().identify(inspected.template, 1, without=subject.pk)
    if others.thresholds and others.candidates[0].score >= others.thresholds.match:
        return others.candidates[0].subject
    return None


def _keep_for_question(enrolment: Enrolment, inspected: InspectedPhoto) -> None:
    _set_image(enrolment, inspected.pixels)
    enrolment.faces = [
        {"box": face.box.tolist(), **keypoint_fields(face.points, face.hidden)}
        for face in inspected.faces
    ]


def _set_image(row: Photo | Enrolment, pixels: Array) -> None:
    row.image = ContentFile(images.to_jpeg(pixels, longest=images.STORED_SIDE), "photo")
    row.height, row.width = pixels.shape[:2]
