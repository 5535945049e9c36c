"""Starting enrolments, and answering the questions that they raise."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db import transaction

from accounts.models import Role, User
from dfi_web.common import storage
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job, Queue
from identification import serving
from identification.models import (
    Enrolment,
    EnrolmentState,
    NamedGallery,
    StoredCandidate,
    Subject,
)
from identification.models.enrolments import QUESTIONS
from identification.services import subjects, uploads
from identification.services.subjects import Consent
from identification.services.uploads import Upload

ENROL = "identification.enrol"
IMPORT = "identification.import"


def _prepare_to_enrol(user: User, subject: Subject) -> None:
    """Check the user's role and the subject's consent, and take the lock."""
    user.require(Role.OPERATOR)
    serving.lock()
    if subject.consent_ended:
        raise ValidationError(f"{subject.name}'s consent has ended. Record a new one first.")


@transaction.atomic
def add_photos(
    user: User,
    subject: Subject,
    photos: Sequence[Upload],
    disguise: str = "",
    main_face: bool = False,
) -> Job:
    """Start the job that enrols more photos of a subject.

    With `main_face`, a photo of several people gives its large, central face without asking.
    """
    _prepare_to_enrol(user, subject)
    uploads.check(photos)
    job = jobs.start(user, ENROL, uploads.queue_for(photos), main_face=main_face)
    for photo in photos:
        row = Enrolment.objects.create(job=job, subject=subject, file=photo.name, disguise=disguise)
        jobs.attach(job, photo, row.pk)
    return job


@transaction.atomic
def enrol(
    user: User,
    name: str,
    photos: Sequence[Upload],
    consent: Consent,
    galleries: Iterable[NamedGallery] = (),
    disguise: str = "",
    main_face: bool = False,
    external_id: str = "",
) -> tuple[Subject, Job]:
    """Create a subject, and start the job that enrols their first photos."""
    subject = subjects.create(user, name, consent, galleries=galleries, external_id=external_id)
    return subject, add_photos(user, subject, photos, disguise, main_face)


@transaction.atomic
def import_people(
    user: User,
    source: Upload | Path,
    consent: Consent,
    galleries: Iterable[NamedGallery] = (),
    *,
    dispatch: bool = True,
) -> Job:
    """Start the job that enrols a zip or a folder on the server, which holds a folder a person.

    One consent covers them all. Without `dispatch`, no worker is told and the caller runs the job.
    """
    user.require(Role.OPERATOR)
    consent.check()
    job = jobs.start(
        user,
        IMPORT,
        Queue.BATCH,
        dispatch=dispatch,
        consent=consent.as_json(),
        galleries=[gallery.pk for gallery in galleries],
        folder=str(source.resolve()) if isinstance(source, Path) else "",
    )
    if not isinstance(source, Path):
        jobs.attach(job, source)
    return job


@transaction.atomic
def answer(user: User, enrolment: Enrolment, face: int | None) -> Job | None:
    """Enrol the face with this number, counted from 0, or with None discard the photo."""
    user.require(Role.OPERATOR)
    serving.lock()
    row = Enrolment.objects.filter(pk=enrolment.pk, state__in=QUESTIONS).first()
    if row is None or row.subject is None:
        raise ValidationError("This photo has no open question.")
    if face is None:
        row.state = EnrolmentState.REFUSED
        row.message = "Discarded."
        row.forget_question()
        row.save()
        return None
    if not 0 <= face < len(row.faces):
        raise ValidationError({"face": f"Choose a face from 0 to {len(row.faces) - 1}."})
    _prepare_to_enrol(user, row.subject)
    row.confirmed = row.state == EnrolmentState.LOOKS_LIKE_ANOTHER
    row.state = EnrolmentState.WAITING
    row.faces = [row.faces[face]]
    row.resembles = None
    row.job = jobs.start(user, ENROL, Queue.SEARCH)
    row.save()
    return row.job


@transaction.atomic
def add_confirmed_probe(user: User, candidate: StoredCandidate) -> Job:
    """Start the job that adds a confirmed probe's face to its subject's photos."""
    _prepare_to_enrol(user, candidate.subject)
    if not candidate.is_confirmed:
        raise ValidationError("Confirm the candidate first.")
    face = candidate.face
    search = face.search
    job = jobs.start(user, ENROL, Queue.SEARCH)
    Enrolment.objects.create(
        job=job,
        subject=candidate.subject,
        file=search.file,
        image=ContentFile(storage.read(search.image), "probe"),
        width=search.width,
        height=search.height,
        faces=[{"box": face.box, "points": face.points, "hidden": face.hidden}],
    )
    return job
