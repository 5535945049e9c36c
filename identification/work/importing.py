"""Enrolling a whole zip or folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from accounts.models import User
from dfi_web import storage
from dfi_web.jobs.runner import Claim
from identification.files import archives, people
from identification.models import Enrolment, Gallery, Outcome
from identification.services import serving, subjects
from identification.vision import images
from identification.work import enrolling, warm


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
        if not claim.job.enrolments.exists():  # else the job is being resumed
            _plan(
                claim,
                root,
                subjects.Consent(**consent),
                list(Gallery.objects.filter(pk__in=galleries)),
            )

        def work(loaded: warm.Loaded) -> None:
            rows = list(claim.job.enrolments.filter(state=Outcome.WAITING))
            enrolling.enrol(
                claim, loaded, rows, lambda row: images.read_bytes(root / row.file), main_face=True
            )

        warm.until_fresh(work)


def _plan(claim: Claim, root: Path, consent: subjects.Consent, galleries: list[Gallery]) -> None:
    """Create the subjects and a row for each file, all or none."""
    found, user = people.scan(root), claim.job.user
    assert isinstance(user, User)

    def row(path: Path, **fields: Any) -> Enrolment:
        name = path.relative_to(root).as_posix().encode(errors="replace").decode()
        return Enrolment(job=claim.job, file=name[:500], **fields)

    rows = [row(path, state=Outcome.REFUSED, message=why) for path, why in found.skipped]
    with claim.writing():
        for person in found.people:
            try:
                if subject := subjects.named(person.name):
                    if galleries:
                        subject.galleries.add(*galleries)
                        serving.subject_changed(subject.pk)
                else:
                    subject = subjects.create(user, person.name, consent, person.notes, galleries)
                rows += [row(path, subject=subject) for path in person.photos]
            except ValidationError as error:
                rows += [
                    row(path, state=Outcome.REFUSED, message=error.messages[0])
                    for path in person.photos
                ]
        Enrolment.objects.bulk_create(rows)
