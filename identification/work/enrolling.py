"""Turning an uploaded file into a subject's photo, or into a question about it."""

import hashlib
import io
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from django.db.models import Q

from accounts import audit
from accounts.models import Action
from dfi.errors import ImageError
from dfi.keypoints.occlusion import Occlusion
from dfi.matching import starnet
from dfi.matching.matcher import Matcher
from dfi.media import images
from dfi.recognition.templates import Template
from dfi.runtime import parallel
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification.models import Enrolment, EnrolmentState, Photo, Subject, TraceKind
from identification.models.enrolments import QUESTIONS
from identification.models.keypoints import keypoint_fields
from identification.services.traces import Traces
from identification.serving import templates
from identification.serving.cache import LoadedIndex
from identification.work import mix_ups, reading
from identification.work.inspecting import InspectedPhoto, inspect

HAS_IT = "This subject already has this photo."
CONSENT_ENDED = "The subject's consent has ended."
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
    ours = Q(job=claim.job, answer_job=None) | Q(answer_job=claim.job)
    unsettled = Enrolment.objects.filter(ours, state=EnrolmentState.WAITING)
    waiting = list(unsettled)

    def look_at(enrolment: Enrolment) -> InspectedPhoto:
        file = enrolment.image or uploads.get(enrolment.pk)
        if file is None:
            raise ImageError(reading.GONE)
        (data,) = reading.contents([file])
        sha256 = enrolment.sha256 or hashlib.sha256(data).hexdigest()
        pixels = images.read(io.BytesIO(data))
        return inspect(loaded.pipeline, enrolment, sha256, pixels, main_face)

    def report(done: int) -> None:
        claim.report(done / len(waiting), f"Photo {done + 1:,} of {len(waiting):,}")

    done = 0
    inspections = parallel.each(look_at, waiting, while_waiting=lambda: report(done))
    for done, (enrolment, inspected) in enumerate(inspections):
        report(done)
        with staged_image(inspected) as image, loaded.lock, claim.writing():
            loaded.require_in_service()
            # Read again: the subject may have been erased or merged meanwhile.
            if fresh := unsettled.select_related("subject").filter(pk=enrolment.pk).first():
                settle(claim, loaded, fresh, inspected, image)


def staged_image(
    inspected: InspectedPhoto | ImageError,
) -> AbstractContextManager[storage.StagedFile | None]:
    """Store the picture that `settle` may keep, before the lock is taken."""
    if isinstance(inspected, ImageError):
        return nullcontext()
    model = Enrolment if inspected.template is None else Photo
    return storage.staged(model, "image", inspected.jpeg)


def settle(
    claim: Claim,
    loaded: LoadedIndex,
    enrolment: Enrolment,
    inspected: InspectedPhoto | ImageError,
    image: storage.StagedFile | None,
) -> None:
    """Enrol a photo, refuse it or hold it with a question, and save its row. Needs the lock."""
    enrolment.forget_question()
    enrolment.state, enrolment.message = _outcome(claim, loaded, enrolment, inspected, image)
    enrolment.save()


def retemplate(claim: Claim, loaded: LoadedIndex, photo_id: int) -> None:
    """Make a photo's template again, unless the photo has been erased."""
    photos = Photo.objects.filter(pk=photo_id)
    photo = photos.first()
    if photo is None:
        return
    template = templates.of_photo(loaded.pipeline, photo)
    with claim.writing():
        loaded.require_in_service()
        if photos.exists():
            loaded.store(photo, template)


def _outcome(
    claim: Claim,
    loaded: LoadedIndex,
    enrolment: Enrolment,
    inspected: InspectedPhoto | ImageError,
    image: storage.StagedFile | None,
) -> tuple[EnrolmentState, str]:
    """Do with a photo what it calls for, and return its state and message."""
    subject = enrolment.subject
    if isinstance(inspected, ImageError):
        return EnrolmentState.REFUSED, str(inspected)
    if subject is None or subject.consent_ended:
        return EnrolmentState.REFUSED, CONSENT_ENDED
    if _is_duplicate(subject, inspected):
        Traces().remember(subject.pk, [(TraceKind.PHOTO, inspected.sha256)])
        return EnrolmentState.DUPLICATE, HAS_IT
    if subject.enrolments.filter(sha256=inspected.sha256, state__in=QUESTIONS).exists():
        return EnrolmentState.DUPLICATE, "This photo already awaits an answer."

    enrolment.sha256 = inspected.sha256
    if inspected.template is None:
        _keep_for_question(enrolment, inspected, image)
        return EnrolmentState.WHICH_FACE, f"The photo shows {len(inspected.faces)} faces."
    matcher = loaded.matcher()
    if not enrolment.confirmed and (other := _resembled_subject(matcher, subject, inspected)):
        _keep_for_question(enrolment, inspected, image)
        enrolment.resembles_id = other
        return EnrolmentState.LOOKS_LIKE_ANOTHER, "This face looks like another subject's."
    if not enrolment.confirmed and _is_unlike(matcher, subject.pk, inspected.template):
        _keep_for_question(enrolment, inspected, image)
        return EnrolmentState.UNLIKE_SUBJECT, "This face is unlike the subject's other photos."

    face = inspected.faces[0]
    photo = Photo(
        subject=subject,
        sha256=inspected.sha256,
        disguise=enrolment.disguise or _DISGUISE_OF[face.occlusion],
        faults=list(inspected.faults),
        **keypoint_fields(face.points, face.hidden),
    )
    _set_image(photo, inspected, image)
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
    new = inspected.template
    stored = subject.photos.values_list(
        "sha256", "templates__points", "templates__hidden", "templates__vectors"
    )
    for sha256, points, hidden, packed in stored:
        if sha256 == inspected.sha256:
            return True
        if not packed or new is None or new.vectors is None:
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
    matcher: Matcher[int], subject: Subject, inspected: InspectedPhoto
) -> int | None:
    """Return the id of another subject who has this very face, or whom it would match."""
    # A group photo may well be enrolled for each person in it; their points then differ.
    for twin in Photo.objects.filter(sha256=inspected.sha256).exclude(subject=subject):
        if np.allclose(twin.point_array, inspected.faces[0].points, atol=0.05):
            return twin.subject_id
    if inspected.template is None or inspected.template.vectors is None:
        return None
    others = matcher.identify(inspected.template, 1, without=subject.pk)
    if others.thresholds and others.candidates[0].score >= others.thresholds.match:
        return others.candidates[0].subject
    return None


def _is_unlike(matcher: Matcher[int], subject_id: int, template: Template) -> bool:
    """Tell whether a face is plainly not a subject's. One that cannot be judged is not."""
    if subject_id not in matcher:
        return False
    judgement = matcher.verify(template, subject_id)
    best = Photo.objects.filter(pk__in=[one.photo for one in judgement.candidates])
    is_covered = bool(template.occlusion) or any(photo.occlusion for photo in best)
    return mix_ups.is_unlike(judgement, is_covered)


def _keep_for_question(
    enrolment: Enrolment, inspected: InspectedPhoto, image: storage.StagedFile | None
) -> None:
    _set_image(enrolment, inspected, image)
    enrolment.faces = [
        {"box": face.box.tolist(), **keypoint_fields(face.points, face.hidden)}
        for face in inspected.faces
    ]


def _set_image(
    row: Photo | Enrolment, inspected: InspectedPhoto, image: storage.StagedFile | None
) -> None:
    assert image  # only an unreadable file has none
    row.image = image.use()
    row.width, row.height = inspected.size
