"""Starting enrolments, and answering the questions that they raise."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import Role, User
from dfi_web.common import storage
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job, Queue
from identification.models import (
    Enrolment,
    EnrolmentState,
    NamedGallery,
    Search,
    StoredCandidate,
    Subject,
    TraceKind,
)
from identification.services import locking, questions, subjects, uploads
from identification.services.questions import ENROL
from identification.services.subjects import Consent
from identification.services.traces import Traces
from identification.services.uploads import Upload


def _prepare_to_enrol(user: User, subject: Subject) -> None:
    """Check the user's role and, under the lock, the subject's consent."""
    user.require(Role.OPERATOR)
    locking.refresh(subject)
    if subject.consent_ended:
        raise ValidationError(f"{subject}'s consent has ended. Record a new one first.")


@contextmanager
def _staged_photos(
    user: User, photos: Sequence[Upload], disguise: str, main_face: bool
) -> Iterator[Callable[[Subject], Job]]:
    """Check and store photos. Yield what starts their job for a subject, in a transaction."""
    user.require(Role.OPERATOR)
    uploads.check(photos)
    queue = uploads.queue_for(photos)
    with jobs.staged(photos) as files:

        def start_job(subject: Subject) -> Job:
            _prepare_to_enrol(user, subject)
            job = jobs.start(user, ENROL, queue, main_face=main_face)
            for photo, file in zip(photos, files, strict=True):
                row = Enrolment.objects.create(
                    job=job, subject=subject, file=photo.name, disguise=disguise
                )
                jobs.attach(job, file, row.pk)
            return job

        yield start_job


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
    with _staged_photos(user, photos, disguise, main_face) as start_job, transaction.atomic():
        return start_job(subject)


def enrol(
    user: User,
    name: str,
    photos: Sequence[Upload],
    consent: Consent,
    galleries: Iterable[NamedGallery] = (),
    disguise: str = "",
    main_face: bool = False,
    external_id: str = "",
    anew: bool = False,
) -> tuple[Subject, Job]:
    """Create a subject, and start the job that enrols their first photos."""
    with _staged_photos(user, photos, disguise, main_face) as start_job, transaction.atomic():
        subject = subjects.create(
            user, name, consent, galleries=galleries, external_id=external_id, anew=anew
        )
        return subject, start_job(subject)


@transaction.atomic
def answer(user: User, enrolment: Enrolment, face: int | None) -> Job | None:
    """Enrol the face with this number, counted from 0, or with None discard the photo."""
    user.require(Role.OPERATOR)
    locking.refresh(enrolment)
    if not enrolment.is_question or enrolment.subject is None:
        raise ValidationError("This photo has no open question.")
    if face is None:
        Traces().remember(enrolment.subject.pk, [(TraceKind.PHOTO, enrolment.sha256)])
        enrolment.state = EnrolmentState.REFUSED
        enrolment.message = "Discarded."
        enrolment.forget_question()
        enrolment.save()
        return None
    if not 0 <= face < len(enrolment.faces):
        raise ValidationError({"face": f"Choose a face from 0 to {len(enrolment.faces) - 1}."})
    _prepare_to_enrol(user, enrolment.subject)
    enrolment.confirmed = not enrolment.asks_which_face
    enrolment.faces = [enrolment.faces[face]]
    return questions.examine_again(user, [enrolment])


def add_confirmed_probe(user: User, candidate: StoredCandidate) -> Job:
    """Start the job that adds a confirmed probe's face to its subject's photos."""
    user.require(Role.OPERATOR)
    probe = _kept_probe(candidate)
    with storage.staged(Enrolment, "image", probe) as image, transaction.atomic():
        locking.refresh(candidate)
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
            image=image.use(),
            sha256=hashlib.sha256(probe).hexdigest(),
            width=search.width,
            height=search.height,
            faces=[{"box": face.box, "points": face.points, "hidden": face.hidden}],
        )
        return job


def _kept_probe(candidate: StoredCandidate) -> bytes:
    """Read the photo of a candidate's search, or refuse if there is none."""
    search = Search.objects.filter(faces__candidates=candidate.pk).first()
    if search is None:
        raise ValidationError("This search has been deleted.")
    if search.image:
        with suppress(FileNotFoundError):
            return storage.read(search.image)
    raise ValidationError("This search's photo was not kept.")
