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
from dfi.keypoints.points import completed
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Queue
from identification import serving
from identification.editor import Placement, refuse_stale
from identification.files import names
from identification.models import (
    Enrolment,
    EnrolmentState,
    ImportEntry,
    NamedGallery,
    Photo,
    StoredCandidate,
    StoredTemplate,
    Subject,
)
from identification.models.keypoints import keypoint_fields
from identification.models.subjects import Named
from identification.services import locking, questions, traces
from identification.services.traces import Traces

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

    @property
    def has_run_out(self) -> bool:
        """Whether its last day has passed."""
        return self.consent_until is not None and self.consent_until < timezone.localdate()

    def check(self) -> None:
        """Refuse a consent that has no purpose, has run out or lies in the future."""
        if not self.consent_purpose.strip():
            raise ValidationError({"consent_purpose": "Say what the person agreed to."})
        if self.has_run_out or (self.consent_until and self.consent_until.year >= 9000):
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
    """Tidy and set an id, unless it is unprintable."""
    key = names.key(external_id)
    subject.external_id = names.tidy(external_id) if key else ""
    subject.external_key = key or None
    if len(subject.external_id) > 100 or len(key) > 300 or _UNPRINTABLE.search(key):
        raise ValidationError({"external_id": "An ID is up to 100 printable characters."})


def check_identity(name: str, external_id: str) -> None:
    """Refuse a name or an id that no subject could have."""
    _set_name(Subject(), name)
    _set_external_id(Subject(), external_id)


def _identify(subject: Subject, name: str, external_id: str, namesake: bool) -> None:
    """Set a subject's name and id. A taken name needs an id, or the word that it is a namesake."""
    old_key = subject.key
    _set_name(subject, name)
    _set_external_id(subject, external_id)
    others = Subject.objects.exclude(pk=subject.pk)
    if subject.external_key and (holder := others.with_external_id(external_id).first()):
        raise ValidationError({"external_id": f"Subject {holder.pk} already has this ID."})
    other = others.filter(key=subject.key).first()
    if other and subject.key != old_key and not (namesake or subject.external_id):
        message = f"{other.name} already exists. If this is another person, give their ID too."
        raise ValidationError({"name": message})
    subject.has_namesake = other is not None


def _set_galleries(user: User, subject: Subject, galleries: Iterable[NamedGallery]) -> None:
    before = set(subject.galleries.values_list("pk", flat=True))
    after = {gallery.pk for gallery in galleries}
    subject.galleries.remove(*before - after)
    subject.galleries.add(*after - before)
    for pk in sorted(before ^ after):
        what = "joined" if pk in after else "left"
        audit.record(user, Action.GALLERY_CHANGED, f"subject {subject.pk} {what} gallery {pk}")


def _refuse_stale(subject: Subject, version: str | None) -> None:
    if version is not None and version != subject.version:
        raise ValidationError(
            "This subject has changed since the form was opened, so nothing was saved. "
            "Open it again."
        )


@transaction.atomic
def create(
    user: User,
    name: str,
    consent: Consent,
    notes: str = "",
    galleries: Iterable[NamedGallery] = (),
    external_id: str = "",
    *,
    namesake: bool = False,
    anew: bool = False,
) -> Subject:
    """Create a subject who has no photos yet.

    `namesake` allows a taken name without an id. `anew` allows someone who was erased.
    """
    user.require(Role.OPERATOR)
    serving.lock()
    subject = Subject(notes=notes)
    _identify(subject, name, external_id, namesake)
    known_by = traces.identity("" if subject.external_id else name, external_id)
    if anew:
        Traces().lift_erasure(known_by)
    elif Traces().were_erased(known_by):
        what = "ID" if subject.external_id else "name"
        message = f"Someone with this {what} was erased. Confirm that this is a new consent."
        raise ValidationError({"anew": message})
    consent.record_on(subject, user)
    subject.save()
    if galleries:
        _set_galleries(user, subject, galleries)
    if subject.has_namesake:
        Subject.objects.mark_namesakes(subject.key)
    return subject


@transaction.atomic
def change(
    user: User,
    subject: Subject,
    name: str | None = None,
    notes: str | None = None,
    galleries: Iterable[NamedGallery] | None = None,
    external_id: str | None = None,
    *,
    namesake: bool = False,
    version: str | None = None,
) -> Subject:
    """Change a subject's details. Those given as None stay as they are.

    With a `version`, the change is refused if the subject is no longer at it.
    """
    user.require(Role.OPERATOR)
    locking.refresh(subject)
    _refuse_stale(subject, version)
    Traces().remember_identity(subject)
    old_key = subject.key
    name = subject.name if name is None else name
    external_id = subject.external_id if external_id is None else external_id
    _identify(subject, name, external_id, namesake)
    subject.notes = subject.notes if notes is None else notes
    subject.save()
    Subject.objects.mark_namesakes(old_key, subject.key)
    if galleries is not None:
        _set_galleries(user, subject, galleries)
    _record_change(user, subject, "details")
    return subject


@transaction.atomic
def record_consent(
    user: User, subject: Subject, consent: Consent, version: str | None = None
) -> Subject:
    """Replace a subject's consent with a new one, unless they have changed since `version`."""
    user.require(Role.OPERATOR)
    locking.refresh(subject)
    _refuse_stale(subject, version)
    consent.record_on(subject, user)
    subject.save()
    _record_change(user, subject, "consent recorded")
    return subject


@transaction.atomic
def end_consent(user: User, subject: Subject) -> None:
    """End a subject's consent now, which leaves them out of every search."""
    user.require(Role.OPERATOR)
    locking.refresh(subject)
    if not subject.consent_ended:
        subject.consent_ends = timezone.now()
        subject.save(update_fields=["consent_ends"])
        _record_change(user, subject, "consent ended")


def _record_change(user: User, subject: Subject, what: str) -> None:
    serving.subject_changed(subject.pk)
    audit.record(user, Action.CHANGED, f"subject {subject.pk}: {what}")


@transaction.atomic
def merge(user: User, subject: Subject, into: Subject) -> Subject:
    """Make two records of one person one. Imports find it by the name, id or folder of either."""
    user.require(Role.OPERATOR)
    locking.refresh(subject, into)
    if subject == into:
        raise ValidationError({"into": "Choose another subject."})
    for model in (Photo, Enrolment, ImportEntry):
        model.objects.filter(subject=subject).update(subject=into)
    Enrolment.objects.filter(resembles=subject).update(resembles=into)
    subject.verifications.update(claimed=into)
    _merge_candidates(subject, into)
    traces.move(subject, into)
    _set_galleries(user, into, [*into.galleries.all(), *subject.galleries.all()])
    into.notes = "\n".join(filter(None, [into.notes, subject.notes]))
    _merge_consent(subject, into)
    _set_external_id(into, into.external_id or subject.external_id)
    serving.subject_changed(subject.pk)
    _record_change(user, into, f"merged with subject {subject.pk}")
    Subject.objects.filter(pk=subject.pk).delete()
    into.save()
    Subject.objects.mark_namesakes(subject.key)
    into.refresh_from_db(fields=["has_namesake"])

    answered = into.enrolments.filter(state=EnrolmentState.LOOKS_LIKE_ANOTHER, resembles=into)
    if rows := list(answered):
        questions.examine_again(user, rows)
    return into


def _merge_consent(subject: Subject, into: Subject) -> None:
    """Keep both purposes, the earlier end, and training only if both allow it."""
    purposes = f"{into.consent_purpose}; {subject.consent_purpose}".split("; ")
    into.consent_purpose = "; ".join(dict.fromkeys(purposes))
    into.may_train &= subject.may_train
    into.consent_ends = min(filter(None, [into.consent_ends, subject.consent_ends]), default=None)


def _merge_candidates(subject: Subject, into: Subject) -> None:
    """Move a subject's candidacies. A face that ranked both keeps the better one."""
    for candidate in subject.candidates.filter(face__candidates__subject=into):
        better, worse = candidate.face.candidates.filter(subject__in=[subject, into])
        better.verdict = better.verdict or worse.verdict
        better.save()
        worse.delete()
    StoredCandidate.objects.filter(subject=subject).update(subject=into)


@transaction.atomic
def tag_photo(user: User, photo: Photo, disguise: str) -> None:
    """Record which disguise a photo shows."""
    user.require(Role.OPERATOR)
    locking.refresh(photo)
    photo.disguise = disguise
    photo.clean_fields(exclude=["points", "hidden", "faults"])
    photo.save(update_fields=["disguise"])


@transaction.atomic
def correct_points(user: User, photo: Photo, placed: Placement) -> None:
    """Store the points that a person placed, and start the job that remakes the template.

    If they took their correction back, the template is made from the model's points again.
    """
    user.require(Role.OPERATOR)
    locking.refresh(photo)
    index_in_service = serving.lock().index_id
    before, was_corrected = photo.revision, photo.corrected
    fields = keypoint_fields(completed(placed.points), placed.hidden)
    photo.points, photo.hidden = fields["points"], fields["hidden"]
    photo.corrected = placed.confirmed
    refuse_stale(placed.revision, before, photo.revision)
    photo.save(update_fields=["points", "hidden", "corrected"])
    StoredTemplate.objects.filter(photo=photo).exclude(index=index_in_service).delete()
    jobs.start(user, RETEMPLATE, Queue.SEARCH, photo=photo.pk)
    if photo.corrected != was_corrected:
        audit.record(
            user, Action.CHANGED, f"subject {photo.subject_id}: points of photo {photo.pk}"
        )


@transaction.atomic
def save_gallery(user: User, name: str, gallery: NamedGallery | None = None) -> NamedGallery:
    """Create a gallery, or rename the given one."""
    user.require(Role.OPERATOR)
    gallery = gallery or NamedGallery()
    _set_name(gallery, name)
    if other := NamedGallery.objects.filter(key=gallery.key).exclude(pk=gallery.pk).first():
        raise ValidationError({"name": f"{other.name} already exists."})
    what = "renamed" if gallery.pk else "created"
    gallery.save()
    audit.record(user, Action.GALLERY_CHANGED, f"gallery {gallery.pk} {what}")
    return gallery


@transaction.atomic
def delete_gallery(user: User, gallery: NamedGallery) -> None:
    """Delete a gallery. Its subjects stay enrolled."""
    user.require(Role.OPERATOR)
    audit.record(user, Action.GALLERY_CHANGED, f"gallery {gallery.pk} deleted")
    gallery.delete()
