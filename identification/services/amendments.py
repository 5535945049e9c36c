"""What an export changes about someone who is already a subject.

Each thing that a sheet says is applied once, so that repeating an import undoes no later edit.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date

from django.db import transaction

from accounts.models import User
from identification.files import names
from identification.files.people import Person
from identification.models import NamedGallery, Subject, TraceKind
from identification.services import subjects
from identification.services.identities import Record, facts_of, may_take_id
from identification.services.subjects import Consent
from identification.services.traces import Fact


@dataclass
class Amendment:
    """The changes to one subject. What is None or empty stays as it is."""

    name: str | None = None
    external_id: str | None = None
    galleries: list[str] = field(default_factory=list)  # to join
    consent: Consent | None = None

    def in_words(self) -> list[str]:
        """List the changes for a preview."""
        words = [f"joins {name}" for name in self.galleries]
        if self.name:
            words.append(f"is renamed {self.name}")
        if self.external_id:
            words.append(f"gets the ID {self.external_id}")
        if self.consent:
            words.append(f"consents until {self.consent.consent_until or 'they withdraw'}")
        return words

    def apply(self, user: User, subject: Subject) -> None:
        """Make all of the changes, or none."""
        if self.in_words():
            self._apply(user, subject)

    @transaction.atomic
    def _apply(self, user: User, subject: Subject) -> None:
        if self.name or self.external_id or self.galleries:
            galleries = [*subject.galleries.all(), *galleries_named(user, self.galleries)]
            subjects.change(
                user,
                subject,
                name=self.name,
                external_id=self.external_id,
                galleries=galleries,
                namesake=True,
            )
        if self.consent and self.consent.has_run_out:
            subjects.end_consent(user, subject)
        elif self.consent:
            subjects.record_consent(user, subject, self.consent)


def amendment(record: Record, person: Person, galleries: Sequence[NamedGallery]) -> Amendment:
    """Compare a subject with what an export says. `galleries` are those chosen for everyone."""
    subject = record.subject
    changes = Amendment(consent=_consent(record, person))
    if person.is_named and not record.was_called(person.name):
        changes.name = person.name
    is_new_id = names.key(person.external_id) not in {"", subject.external_key}
    if is_new_id and not record.knows(TraceKind.EXTERNAL_ID, person.external_id):
        changes.external_id = person.external_id if may_take_id(subject, person) else None
    listed = [name for name in person.galleries if not record.knows(*_gallery_fact(name))]
    wanted = {names.key(name): name for name in (*listed, *map(str, galleries))}
    changes.galleries = [wanted[key] for key in wanted if key not in record.galleries.values()]
    return changes


def _consent(record: Record, person: Person) -> Consent | None:
    """Return the sheet's consent if it was given later than the recorded one, or ends sooner."""
    subject = record.subject
    if subject.consent_ended or record.knows(*_consent_fact(person)):
        return None
    given, until = _days(person)
    kept = Consent(subject.consent_purpose, subject.consent_given, None, subject.may_train)
    if until and given and given > subject.consent_given:
        return replace(kept, consent_given=given, consent_until=until)
    if until and until < (subject.consent_until or date.max):
        return replace(kept, consent_until=until)
    return None


def own_consent(person: Person, consent: Consent) -> Consent:
    """Return the import's consent with the days that the sheet gives for a new person."""
    given, until = _days(person)
    return replace(
        consent,
        consent_given=given or consent.consent_given,
        consent_until=until if person.consent_until else consent.consent_until,
    )


def _days(person: Person) -> tuple[date | None, date | None]:
    given = date.fromisoformat(person.consent_given) if person.consent_given else None
    until = date.fromisoformat(person.consent_until) if person.consent_until else None
    means_never = until is not None and until.year == date.max.year  # as staff systems write it
    return given, None if means_never else until


def galleries_named(user: User, wanted: Sequence[str]) -> list[NamedGallery]:
    """Find galleries by name, and create those that are missing."""
    return [
        NamedGallery.objects.filter(key=names.key(name)).first()
        or subjects.save_gallery(user, name)
        for name in wanted
    ]


def applied_facts(person: Person) -> list[Fact]:
    """Return what to remember once an export's word on a person has been applied."""
    identifying = [
        (kind, text) for kind, text in facts_of(person) if person.is_named or kind != TraceKind.NAME
    ]
    details = [_gallery_fact(name) for name in person.galleries]
    if person.consent_until:
        details.append(_consent_fact(person))
    return identifying + details


def _gallery_fact(name: str) -> Fact:
    return TraceKind.DETAIL, f"gallery {name}"


def _consent_fact(person: Person) -> Fact:
    return TraceKind.DETAIL, f"consent from {person.consent_given} to {person.consent_until}"
