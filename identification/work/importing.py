"""Enrolling a whole zip or folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from accounts.models import User
from dfi.media import images
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification import serving
from identification.files import archives, people
from identification.models import Enrolment, EnrolmentState, NamedGallery, Subject
from identification.services import subjects
from identification.serving import cache as warm
from identification.work import enrolling

_AT_ONCE = 50  # people


@contextmanager
def source_folder(claim: Claim, folder: str) -> Iterator[Path]:
    """The folder that a command named, or else the job's zip, unpacked."""
    if folder:
        yield Path(folder)
        return
    with tempfile.TemporaryDirectory() as unpacked:
        with storage.opened(claim.job.attachments.get().file) as file:
            archives.unpack(file, Path(unpacked))
        yield Path(unpacked)


def import_people(claim: Claim, folder: str, consent: dict[str, Any], galleries: list[int]) -> None:
    for name in ("consent_given", "consent_until"):
        consent[name] = consent[name] and date.fromisoformat(consent[name])
    with source_folder(claim, folder) as root:
        chosen = list(NamedGallery.objects.filter(pk__in=galleries))
        _plan(claim, root, subjects.Consent(**consent), chosen)

        def work(loaded: warm.Loaded) -> None:
            rows = list(claim.job.enrolments.filter(state=EnrolmentState.WAITING))
            enrolling.enrol(
                claim, loaded, rows, lambda row: images.read_bytes(root / row.file), main_face=True
            )

        warm.until_fresh(work)


def _plan(
    claim: Claim, root: Path, consent: subjects.Consent, galleries: list[NamedGallery]
) -> None:
    """Create the subjects and a row for each file, a few at a time so that searches can write."""
    found, user = people.scan(root), claim.job.user
    assert isinstance(user, User)
    planned = set(claim.job.enrolments.values_list("file", flat=True))  # before a restart

    def add(paths: list[Path], **fields: Any) -> None:
        names = (
            path.relative_to(root).as_posix().encode(errors="replace").decode()[:500]
            for path in paths
        )
        Enrolment.objects.bulk_create(
            Enrolment(job=claim.job, file=name, **fields) for name in names if name not in planned
        )

    with claim.writing():
        for path, why in found.skipped:
            add([path], state=EnrolmentState.REFUSED, message=why)
    for start in range(0, len(found.people), _AT_ONCE):
        claim.report(0, f"Person {start + 1:,} of {len(found.people):,}")
        with claim.writing():
            for person in found.people[start : start + _AT_ONCE]:
                try:
                    add(person.photos, subject=_subject(user, person, consent, galleries))
                except ValidationError as error:
                    add(person.photos, state=EnrolmentState.REFUSED, message=error.messages[0])


def _subject(
    user: User, person: people.Person, consent: subjects.Consent, galleries: list[NamedGallery]
) -> Subject:
    subject = subjects.named(person.name)
    if subject is None:
        return subjects.create(user, person.name, consent, person.notes, galleries)
    if galleries:
        subject.galleries.add(*galleries)
        serving.subject_changed(subject.pk)
    return subject
