"""People's verdicts on the faces that searches found."""

import hashlib
from collections.abc import Mapping

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts.models import Role, User
from dfi_web.common import storage
from dfi_web.jobs.models import Job
from identification import serving
from identification.models import ProbeFace, Search, StoredCandidate, Verdict
from identification.services import enrolment, erasure, outcomes

MAX_NOTE = 1000  # characters


@transaction.atomic
def decide(
    user: User, face: ProbeFace, candidate: int | None, revision: int, note: str = ""
) -> None:
    """Confirm the candidate with this id, or with None reject them all.

    `revision` is the face's when the user looked at it. If it has changed since, this is refused.
    """
    face = _locked(user, face)
    _require_revision(face, revision)
    ids = [one.pk for one in face.candidates.all()]
    if candidate is None:
        verdicts = dict.fromkeys(ids, Verdict.REJECTED.value)
    elif candidate in ids:
        verdicts = {candidate: Verdict.CONFIRMED}
    else:
        raise ValidationError({"candidate": "This is not one of the face's candidates."})
    _record(user, face, verdicts, note)


@transaction.atomic
def undo(user: User, face: ProbeFace, revision: int) -> None:
    """Take back every verdict on a face, so that the search's own decision stands again."""
    face = _locked(user, face)
    _require_revision(face, revision)
    _record(user, face, {one.pk: "" for one in face.candidates.all()}, note="")


@transaction.atomic
def judge(user: User, candidate: StoredCandidate, verdict: str) -> None:
    """Record a verdict on one candidate, or take it back with an empty one.

    Another user's verdicts on the face must be taken back first.
    """
    face = _locked(user, candidate.face)
    if verdict not in {"", *Verdict.values}:
        raise ValidationError({"verdict": "A verdict is confirmed, rejected or empty."})
    if verdict and face.reviewer not in {"", user.username}:
        raise _decided_meanwhile(face)
    _record(user, face, {candidate.pk: verdict}, face.note)
    candidate.verdict = verdict


def add_to_photos(user: User, candidate: StoredCandidate) -> Job:
    """Start the job that enrols a confirmed face, for as long as it stays confirmed."""
    return enrolment.add_confirmed_probe(user, candidate)


def _locked(user: User, face: ProbeFace) -> ProbeFace:
    """Check the user's role, take the lock, and read the face as it now stands."""
    user.require(Role.OPERATOR)
    serving.lock()
    current = ProbeFace.objects.filter(pk=face.pk).prefetch_related("candidates").first()
    if current is None:
        raise ValidationError("This search has been deleted.")
    return current


def _require_revision(face: ProbeFace, revision: int) -> None:
    if revision != face.revision:
        raise _decided_meanwhile(face)


def _decided_meanwhile(face: ProbeFace) -> ValidationError:
    if face.reviewer:
        happened = f"{face.reviewer} has already decided on this face"
    else:
        happened = "This face has been reopened since you looked"
    return ValidationError(f"{happened}, so your answer was not saved.", "decided_meanwhile")


def _record(user: User, face: ProbeFace, verdicts: Mapping[int, str], note: str) -> None:
    """Set verdicts by candidate id. Confirming a candidate reopens any other confirmed one."""
    confirms = Verdict.CONFIRMED in verdicts.values()
    for candidate in face.candidates.all():
        untouched = "" if confirms and candidate.is_confirmed else candidate.verdict
        _set_verdict(user, candidate, verdicts.get(candidate.pk, untouched))

    face.revision += 1
    face.reviewer = user.username if face.has_verdict else ""
    face.reviewed = timezone.now() if face.has_verdict else None
    face.note = note if face.has_verdict else ""
    face.save(update_fields=["revision", "reviewer", "reviewed", "note"])

    face = _locked(user, face)  # for its new outcome
    _refuse_named_twice(face)
    outcomes.face_reviewed(user, face)


def _set_verdict(user: User, candidate: StoredCandidate, verdict: str) -> None:
    if verdict == candidate.verdict:
        return
    if verdict == Verdict.CONFIRMED and candidate.subject.consent_ended:
        raise ValidationError(f"{candidate.subject}'s consent has ended.")
    if candidate.is_confirmed:
        _withdraw_photo(user, candidate)
    candidate.verdict = verdict
    candidate.save(update_fields=["verdict"])


def _withdraw_photo(user: User, candidate: StoredCandidate) -> None:
    """Erase what `add_to_photos` added or has yet to add, which would let a stranger match."""
    digest = _digest(candidate.face.search)
    if digest is None:
        return
    candidate.subject.enrolments.filter(sha256=digest).delete()
    for photo in candidate.subject.photos.filter(sha256=digest):
        erasure.erase_photo(user, photo)


def _digest(search: Search) -> str | None:
    """Return the `sha256` that a photo enrolled from this probe has, if the probe is there."""
    if not search.image:
        return None
    try:
        return hashlib.sha256(storage.read(search.image)).hexdigest()
    except FileNotFoundError:
        return None


def _refuse_named_twice(face: ProbeFace) -> None:
    if face.subject is None:
        return
    for number, other in enumerate(face.search.faces.prefetch_related("candidates"), 1):
        if other != face and other.named and other.named.subject_id == face.subject.pk:
            raise ValidationError(
                f"Face {number} of this photo is already {face.subject}. Reject that one first."
            )
