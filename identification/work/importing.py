"""Enrolling a whole zip or folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
from identification.services.subjects import Consent
from identification.serving.cache import IndexCache
from identification.work import enrolling

_PEOPLE_A_TRANSACTION = 50


@contextmanager
def source_folder(claim: Claim, folder: str) -> Iterator[Path]:
    """Yield the folder that a command named, or else the job's zip, unpacked."""
    if folder:
        yield Path(folder)
        return
    with tempfile.TemporaryDirectory() as unpacked:
        with storage.opened(claim.job.attachments.get().file) as file:
            archives.unpack(file, Path(unpacked))
        yield Path(unpacked)


def import_people(
    claim: Claim, cache: IndexCache, folder: str, consent: Consent, gallery_ids: list[int]
) -> None:
    """Create a subject for each person's folder, and enrol the photos in it."""
    with source_folder(claim, folder) as root:

        def read(enrolment: Enrolment) -> bytes:
            return images.read_bytes(root / enrolment.file)

        galleries = list(NamedGallery.objects.filter(pk__in=gallery_ids))
        _plan(claim, root, consent, galleries)
        cache.run(lambda loaded: enrolling.enrol_waiting(claim, loaded, read, main_face=True))


def _plan(claim: Claim, root: Path, consent: Consent, galleries: list[NamedGallery]) -> None:
    """Create the subjects and a row for each file, a few at a time so that searches can write."""
    found = people.scan(root)
    user = claim.job.user
    assert isinstance(user, User)
    planned = set(claim.job.enrolments.values_list("file", flat=True))  # before a restart

    def add(paths: list[Path], **fields: Any) -> None:
        names = [_storable_name(path.relative_to(root)) for path in paths]
        Enrolment.objects.bulk_create(
            Enrolment(job=claim.job, file=name, **fields) for name in names if name not in planned
        )

    with claim.writing():
        for path, why in found.skipped:
            add([path], state=EnrolmentState.REFUSED, message=why)
    for start in range(0, len(found.people), _PEOPLE_A_TRANSACTION):
        claim.report(0, f"Person {start + 1:,} of {len(found.people):,}")
        with claim.writing():
            for person in found.people[start : start + _PEOPLE_A_TRANSACTION]:
                try:
                    subject = _find_or_create_subject(user, person, consent, galleries)
                except ValidationError as error:
                    add(person.photos, state=EnrolmentState.REFUSED, message=error.messages[0])
                else:
                    add(person.photos, subject=subject)


def _storable_name(path: Path) -> str:
    """Return a path as text that fits its column, with "?" for bytes that are not UTF-8."""
    return path.as_posix().encode(errors="replace").decode()[:500]


def _find_or_create_subject(
    user: User, person: people.Person, consent: Consent, galleries: list[NamedGallery]
) -> Subject:
    subject = subjects.named(person.name)
    if subject is None:
        return subjects.create(user, person.name, consent, person.notes, galleries)
    if galleries:
        subject.galleries.add(*galleries)
        serving.subject_changed(subject.pk)
    return subject
