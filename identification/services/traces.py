"""Remembering names, folders and files as digests, from which they cannot be read back."""

import hashlib
from collections.abc import Iterable

from django.db.models import Q

from identification.files import names
from identification.models import Subject, Trace, TraceKind, TraceSalt
from identification.models.traces import IDENTIFYING

Fact = tuple[TraceKind, str]  # a kind of trace, and the text that it stands for


class Traces:
    """Reads and writes traces under this site's salt."""

    def __init__(self) -> None:
        salt = TraceSalt.objects.first() or TraceSalt.objects.get_or_create(pk=1)[0]
        self._salt = salt.value.encode()

    def digest(self, text: str) -> str:
        """Return the digest of a text, whatever its case, spacing or Unicode form."""
        key = names.key(text).encode(errors="replace")
        return hashlib.blake2b(key, key=self._salt, digest_size=16).hexdigest()

    def remember(self, subject_id: int, facts: Iterable[Fact]) -> None:
        """Keep these facts about a subject. Empty ones are passed over."""
        self.remember_all((subject_id, fact) for fact in facts)

    def remember_all(self, facts: Iterable[tuple[int, Fact]]) -> None:
        """Keep facts about many subjects at once."""
        rows = [
            Trace(subject_id=subject_id, kind=kind, digest=self.digest(text))
            for subject_id, (kind, text) in facts
            if text
        ]
        Trace.objects.bulk_create(rows, ignore_conflicts=True)

    def remember_identity(self, subject: Subject) -> None:
        """Keep a subject's present name and id, before they change or go."""
        self.remember(subject.pk, identity(subject.name, subject.external_id))

    def mark_erased(self, subject: Subject) -> None:
        """Detach what identifies a subject, so that it outlasts them and points at nobody."""
        self.remember_identity(subject)
        subject.traces.filter(kind__in=IDENTIFYING).update(subject=None)

    def were_erased(self, facts: Iterable[Fact]) -> bool:
        """Tell whether any of these facts belonged to someone who was erased."""
        return Trace.objects.filter(self._any_of(facts), subject=None).exists()

    def lift_erasure(self, facts: Iterable[Fact]) -> None:
        """Forget that these facts belonged to someone erased, as a user has enrolled them anew."""
        Trace.objects.filter(self._any_of(facts), subject=None).delete()

    def _any_of(self, facts: Iterable[Fact]) -> Q:
        condition = Q(pk__in=[])
        for kind, text in facts:
            if text:
                condition |= Q(kind=kind, digest=self.digest(text))
        return condition


def identity(name: str, external_id: str) -> list[Fact]:
    """Return the facts by which a subject is known outside any export."""
    return [(TraceKind.NAME, name), (TraceKind.EXTERNAL_ID, external_id)]


def move(subject: Subject, into: Subject) -> None:
    """Let all that a subject was known by lead to another."""
    Traces().remember_identity(subject)
    copies = [Trace(subject=into, kind=row.kind, digest=row.digest) for row in subject.traces.all()]
    Trace.objects.bulk_create(copies, ignore_conflicts=True)
