"""Deleting biometric data, on request and when it is due. Files go with their rows."""

import re
from collections.abc import Iterator
from datetime import timedelta

from django.apps import apps
from django.conf import settings
from django.db import connection, transaction
from django.db.models import Model, Q
from django.utils import timezone

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.common import postgresql, sqlite
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Attachment, Job, Queue, State
from identification import serving
from identification.files import layouts, names
from identification.models import (
    Enrolment,
    Import,
    ImportEntry,
    Photo,
    Search,
    StoredCandidate,
    Subject,
    Trace,
    TraceKind,
    Verdict,
    WithKeypoints,
)
from identification.services import locking
from identification.services.traces import Traces

REWRITE = "identification.rewrite_tables"
ERASED = "(erased)"
_PREVIEW_LIFE = timedelta(days=1)


@transaction.atomic
def erase_subject(user: User, subject: Subject) -> None:
    """Erase a subject with all that is held on them, and remember only that they were erased.

    That is their photos, templates, candidacies and data-set images, the probes that show them,
    and their name wherever an import has left it.
    """
    user.require(Role.OPERATOR)
    locking.refresh(subject)
    serving.subject_changed(subject.pk)
    _delete_probes(subject)
    with_uploads = subject.enrolments.filter(job__attachments__isnull=False)
    for job, slot in with_uploads.values_list("job", "pk").distinct():
        Attachment.objects.filter(job=job, slot=slot).delete()
    _blank_mentions(subject)
    _withdraw_from_imports(subject)
    Traces().mark_erased(subject)
    audit.record(user, Action.ERASED, f"subject {subject.pk}")
    Subject.objects.filter(pk=subject.pk).delete()
    Subject.objects.mark_namesakes(subject.key)
    _scrub(rewrite=True)


def _delete_probes(subject: Subject) -> None:
    """Delete the searches that named a subject, and the open reviews in which they came first."""
    theirs = StoredCandidate.objects.filter(subject=subject)
    undecided = theirs.filter(rank=1, face__decision="review", verdict="").exclude(
        face__candidates__verdict=Verdict.CONFIRMED
    )
    for candidates in (theirs.named(), undecided):
        Search.objects.filter(
            pk__in=list(candidates.values_list("face__search", flat=True))
        ).delete()


def _blank_mentions(subject: Subject) -> None:
    """Blank the report rows and job errors that name a subject without being linked to them."""
    people = [entry.person for entry in subject.import_entries.all()]
    codes = [subject.external_id, *(person.label for person in people)]
    # A code as short as "7" would be found in everyone's file names.
    words = [subject.name, *(one.name for one in people), *(one for one in codes if len(one) > 2)]
    keys = {_searchable(word) for word in words} - {""}
    mention = re.compile("|".join(rf"(?<!\w){re.escape(key)}(?!\w)" for key in keys) or r"(?!)")
    traces = Traces()
    former_names = set(subject.traces.filter(kind=TraceKind.NAME).values_list("digest", flat=True))
    unlinked = Enrolment.objects.filter(subject=None, entry=None)
    for pk, file, message in list(unlinked.values_list("pk", "file", "message")):
        parts = {traces.digest(layouts.stem(part)) for part in file.split("/")}
        if mention.search(_searchable(file)) or parts & former_names:
            unlinked.filter(pk=pk).update(file=ERASED)
        if mention.search(_searchable(message)):
            unlinked.filter(pk=pk).update(message="It concerned someone who has been erased.")
    for job, error in list(Job.objects.exclude(error="").values_list("pk", "error")):
        if mention.search(_searchable(error)):
            Job.objects.filter(pk=job).update(error="Its error named someone who has been erased.")


def _searchable(text: str) -> str:
    return names.key(text.replace("_", " "))


def _withdraw_from_imports(subject: Subject) -> None:
    """Take a subject out of every import, finished or not, and delete previews that list them."""
    former_names = {subject.key, *subject.import_entries.values_list("key", flat=True)}
    alike = Q(key__in=former_names)
    if subject.external_id:
        alike |= Q(details__external_id=subject.external_id)
    unlinked = [
        entry
        for entry in ImportEntry.objects.filter(alike, subject=None)
        if not subject.external_id
        or names.key(entry.person.external_id) in {"", subject.external_key}
    ]
    for entry in unlinked:
        entry.anonymise()
        entry.save()
        entry.enrolments.update(file=ERASED, message=entry.message)
    listing = {entry.source_id for entry in (*unlinked, *subject.import_entries.all())}
    previews = Import.objects.filter(pk__in=listing, is_preview=True)
    Job.objects.filter(people_import__in=previews).delete()


@transaction.atomic
def erase_photo(user: User, photo: Photo) -> None:
    """Erase a photo, its templates, and the copies of its points in earlier results.

    No import brings it back.
    """
    user.require(Role.OPERATOR)
    locking.refresh(photo)
    serving.subject_changed(photo.subject_id)
    audit.record(user, Action.ERASED, f"photo {photo.pk} of subject {photo.subject_id}")
    Traces().remember(photo.subject_id, [(TraceKind.PHOTO, photo.sha256)])
    photo.storedcandidate_set.update(points=[], hidden=[])
    photo.delete()
    _scrub(rewrite=True)


@transaction.atomic
def erase_search(user: User, search: Search) -> None:
    """Erase a search with its probe and its results."""
    user.require(Role.OPERATOR)
    serving.lock()
    audit.record(user, Action.ERASED, f"search {search.pk}")
    Attachment.objects.filter(job=search.job_id, slot=search.pk).delete()
    search.delete()
    _scrub()


@transaction.atomic
def expire() -> None:
    """Delete old probes, reports, previews and unanswered questions, and their jobs."""
    due = timezone.now() - timedelta(days=settings.PROBE_DAYS)
    _, deleted = Search.objects.filter(created__lt=due).delete()
    probes = deleted.get("identification.Search", 0)
    Enrolment.objects.filter(created__lt=due).delete()
    Job.objects.filter(task__startswith="identification.", ended__lt=due).delete()
    forgotten = Import.objects.filter(is_preview=True, created__lt=timezone.now() - _PREVIEW_LIFE)
    Job.objects.filter(people_import__in=forgotten).exclude(ended=None).delete()
    if probes:
        audit.record(None, Action.ERASED, f"{probes} expired probes")
    _scrub()


def _scrub(*, rewrite: bool = False) -> None:
    """Remove deleted rows from the database's files.

    SQLite zeroes them (`secure_delete`), but its log keeps their old pages until it is emptied.
    PostgreSQL keeps them in its files until their tables are rewritten.
    """
    if connection.vendor == "sqlite":
        transaction.on_commit(sqlite.empty_log, robust=True)
    elif rewrite and not Job.objects.filter(task=REWRITE, state=State.QUEUED).exists():
        jobs.start(None, REWRITE, Queue.BATCH)


def rewrite_tables() -> Iterator[None]:
    """Rewrite PostgreSQL's tables that describe people, yielding whenever that must wait."""
    with_keypoints = [model for model in apps.get_models() if issubclass(model, WithKeypoints)]
    models: list[type[Model]] = [Subject, Trace, Enrolment, ImportEntry, Job, Search]
    return postgresql.purge([model._meta.db_table for model in models + with_keypoints])
