"""Subjects, their consent, their photos and their galleries."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import date, datetime, time, timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import Action, Role, User
from dfi.keypoints.points import Array, completed
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Queue
from identification import serving
from identification.files import names
from identification.models import (
    Enrolment,
    NamedGallery,
    Photo,
    StoredCandidate,
    StoredTemplate,
    Subject,
)
from identification.models.keypoints import keypoint_fields
from identification.models.subjects import Named
from identification.services import erasure

RETEMPLATE = "identification.retemplate"
_UNPRINTABLE = re.compile(r"[\0-\x1f\ud800-\udfff]")
_DAYS = ("consent_given", "consent_until")


@dataclass(frozen=True)
class Consent:
    """What a person agreed to, under the names that forms and the API give its fields."""

    consent_purpose: str = ""
    consent_given: date | None = None
    consent_until: date | None = None
    may_train: bool = False

    @classmethod
    def take(cls, fields: dict[str, Any]) -> "Consent":
        """Remove the consent's fields from a form's or a serializer's, and return them as one."""
        return cls(**{name: fields.pop(name) for name in cls.__annotations__ if name in fields})

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Consent":
        """Read the consent that `as_json` stored with a job."""
        days = {name: date.fromisoformat(stored[name]) for name in _DAYS if stored[name]}
        values: dict[str, Any] = {**stored, **days}
        return cls(**values)

    def as_json(self) -> dict[str, Any]:
        """Return the fields with their days as text, to be stored with a job."""
        values = asdict(self)
        return values | {name: values[name].isoformat() for name in _DAYS if values[name]}

    def check(self) -> None:
        """Refuse a consent that has no purpose, has run out or lies in the future."""
        if not self.consent_purpose.strip():
            raise ValidationError({"consent_purpose": "Say what the person agreed to."})
        if self.consent_until and not timezone.localdate() <= self.consent_until < date(9000, 1, 1):
            raise ValidationError({"consent_until": "Give a day that is still to come."})
        if self.consent_given and self.consent_given > timezone.localdate() + timedelta(1):
            raise ValidationError({"consent_given": "This day has not come yet."})

    def record_on(self, subject: Subject, user: User) -> None:
        """Check the consent, and set it on a subject without saving."""
        self.check()
        subject.consent_purpose = self.consent_purpose
        subject.may_train = self.may_train
        subject.consent_given = self.consent_given or timezone.localdate()
        subject.consent_recorded_by = user.username
        subject.consent_ends = None
        if self.consent_until:
            midnight = datetime.combine(self.consent_until + timedelta(1), time())
            subject.consent_ends = timezone.make_aware(midnight)


def _set_name(row: Named, name: str) -> None:
    """Tidy and set a name, unless it is unprintable."""
    row.name = names.tidy(name)
    row.key = names.key(name)
    if not row.key or len(row.name) > 200 or len(row.key) > 600 or _UNPRINTABLE.search(row.name):
        raise ValidationError({"name": "A name is 1 to 200 printable characters."})


def _set_external_id(subject: Subject, external_id: str) -> None:
    """Tidy and set an id, unless it is unprintable or another subject has it."""
    key = names.key(external_id)
    external_id = names.tidy(external_id) if key else ""
    if len(external_id) > 100 or len(key) > 300 or _UNPRINTABLE.search(external_id):
        raise ValidationError({"external_id": "An ID is up to 100 printable characters."})
    if other := Subject.objects.with_external_id(external_id).exclude(pk=subject.pk).first():
        raise ValidationError({"external_id": f"{other.name} already has this ID."})
    subject.external_id = external_id
    subject.external_key = key or None


def _refuse_namesake(subject: Subject) -> None:
    """Refuse a name that is taken, unless an id says that this is another person."""
    other = Subject.objects.filter(key=subject.key).exclude(pk=subject.pk).first()
    if other and not subject.external_id:
        message = f"{other.name} already exists. If this is another person, give their ID too."
        raise ValidationError({"name": message})


def named(name: str) -> Subject | None:
    """Find the subject of this name, whatever its case, spacing or Unicode form."""
    return Subject.objects.filter(key=names.key(name)).first()


@transaction.atomic
def create(
    user: User,
    name: str,
    consent: Consent,
    notes: str = "",
    galleries: Iterable[NamedGallery] = (),
    external_id: str = "",
) -> Subject:
    """Create a subject who has no photos yet."""
    user.require(Role.OPERATOR)
    serving.lock()
    subject = Subject(notes=notes)
    _set_name(subject, name)
    _set_external_id(subject, external_id)
    _refuse_namesake(subject)
    consent.record_on(subject, user)
    subject.save()
    subject.galleries.set(galleries)
    return subject


@transaction.atomic
def change(
    user: User,
    subject: Subject,
    name: str | None = None,
    notes: str | None = None,
    galleries: Iterable[NamedGallery] | None = None,
    external_id: str | None = None,
) -> Subject:
    """Change a subject's details. Those given as None stay as they are."""
    user.require(Role.OPERATOR)
    serving.lock()
    _set_name(subject, subject.name if name is None else name)
    _set_external_id(subject, subject.external_id if external_id is None else external_id)
    _refuse_namesake(subject)
    subject.notes = subject.notes if notes is None else notes
    subject.save(update_fields=["name", "key", "external_id", "external_key", "notes"])
    if galleries is not None:
        subject.galleries.set(galleries)
    _record_change(user, subject, "details")
    return subject


@transaction.atomic
def record_consent(user: User, subject: Subject, consent: Consent) -> Subject:
    """Replace a subject's consent with a new one."""
    user.require(Role.OPERATOR)
    serving.lock()
    consent.record_on(subject, user)
    subject.save(force_update=True)
    _record_change(user, subject, "consent recorded")
    return subject


@transaction.atomic
def end_consent(user: User, subject: Subject) -> None:
    """End a subject's consent now, which leaves them out of every search."""
    user.require(Role.OPERATOR)
    serving.lock()
    subject.consent_ends = timezone.now()
    subject.save(update_fields=["consent_ends"])
    _record_change(user, subject, "consent ended")


def _record_change(user: User, subject: Subject, what: str) -> None:
    serving.subject_changed(subject.pk)
    audit.record(user, Action.CHANGED, f"subject {subject.pk}: {what}")


@transaction.atomic
def merge(user: User, subject: Subject, into: Subject) -> Subject:
    """Make two records of one person one. The narrower consent holds."""
    user.require(Role.OPERATOR)
    serving.lock()
    if subject == into:
        raise ValidationError({"into": "Choose another subject."})
    Photo.objects.filter(subject=subject).update(subject=into)
    Enrolment.objects.filter(subject=subject).update(subject=into)
    Enrolment.objects.filter(resembles=subject).update(resembles=into)
    _merge_candidates(subject, into)
    into.galleries.add(*subject.galleries.all())
    into.notes = "\n".join(filter(None, [into.notes, subject.notes]))
    into.may_train &= subject.may_train
    into.consent_ends = min(filter(None, [into.consent_ends, subject.consent_ends]), default=None)
    into.save()
    _record_change(user, into, f"merged with subject {subject.pk}")
    erasure.erase_subject(user, subject)
    return into


def _merge_candidates(subject: Subject, into: Subject) -> None:
    """Move a subject's candidacies. A face that ranked both keeps the better one."""
    for candidate in subject.candidates.filter(face__candidates__subject=into):
        better, worse = candidate.face.candidates.filter(subject__in=[subject, into])
        better.verdict = better.verdict or worse.verdict
        better.save()
        worse.delete()
    StoredCandidate.objects.filter(subject=subject).update(subject=into)


def tag_photo(user: User, photo: Photo, disguise: str) -> None:
    """Record which disguise a photo shows."""
    user.require(Role.OPERATOR)
    photo.disguise = disguise
    photo.clean_fields(exclude=["points", "hidden", "faults"])
    photo.save(update_fields=["disguise"])


@transaction.atomic
def correct_points(user: User, photo: Photo, points: Array, hidden: Array) -> None:
    """Store the points that a person placed, and start the job that remakes the template."""
    user.require(Role.OPERATOR)
    index_in_service = serving.lock().index_id
    corrected = keypoint_fields(completed(points), hidden)
    Photo.objects.filter(pk=photo.pk).update(corrected=True, **corrected)
    StoredTemplate.objects.filter(photo=photo).exclude(index=index_in_service).delete()
    jobs.start(user, RETEMPLATE, Queue.SEARCH, photo=photo.pk)
    if not photo.corrected:
        audit.record(
            user, Action.CHANGED, f"subject {photo.subject_id}: points of photo {photo.pk}"
        )


def save_gallery(user: User, name: str, gallery: NamedGallery | None = None) -> NamedGallery:
    """Create a gallery, or rename the given one."""
    user.require(Role.OPERATOR)
    gallery = gallery or NamedGallery()
    _set_name(gallery, name)
    if other := NamedGallery.objects.filter(key=gallery.key).exclude(pk=gallery.pk).first():
        raise ValidationError({"name": f"{other.name} already exists."})
    gallery.save()
    return gallery


def delete_gallery(user: User, gallery: NamedGallery) -> None:
    """Delete a gallery. Its subjects stay enrolled."""
    user.require(Role.OPERATOR)
    gallery.delete()
