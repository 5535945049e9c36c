"""Deleting biometric data, on request and when it is due. Files go with their rows."""

from collections.abc import Iterator
from datetime import timedelta

from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.models import Model
from django.utils import timezone

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.common import sqlite
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Attachment, Job, Queue, State
from identification import serving
from identification.models import Enrolment, Photo, Search, StoredCandidate, Subject, WithKeypoints

REWRITE = "identification.rewrite_tables"
_LOCK_NOT_AVAILABLE = "55P03"  # PostgreSQL's error code


@transaction.atomic
def erase_subject(user: User, subject: Subject) -> None:
    """Erase a subject with all that is held on them.

    That is their photos, templates, candidacies and data-set images, and every probe named as them.
    """
    user.require(Role.OPERATOR)
    serving.subject_changed(subject.pk)
    naming = StoredCandidate.objects.filter(subject=subject).named()
    Search.objects.filter(pk__in=list(naming.values_list("face__search", flat=True))).delete()
    with_uploads = subject.enrolments.filter(job__attachments__isnull=False)
    for job, slot in with_uploads.values_list("job", "pk").distinct():
        Attachment.objects.filter(job=job, slot=slot).delete()
    audit.record(user, Action.ERASED, f"subject {subject.pk}")
    subject.delete()
    _scrub(rewrite=True)


@transaction.atomic
def erase_photo(user: User, photo: Photo) -> None:
    """Erase a photo, its templates, and the copies of its points in earlier results."""
    user.require(Role.OPERATOR)
    serving.subject_changed(photo.subject_id)
    audit.record(user, Action.ERASED, f"photo {photo.pk} of subject {photo.subject_id}")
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
    """Delete old probes, enrolment reports and unanswered questions, and their jobs."""
    due = timezone.now() - timedelta(days=settings.PROBE_DAYS)
    _, deleted = Search.objects.filter(created__lt=due).delete()
    probes = deleted.get("identification.Search", 0)
    Enrolment.objects.filter(created__lt=due).delete()
    Job.objects.filter(task__startswith="identification.", ended__lt=due).delete()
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
    """Rewrite PostgreSQL's tables that describe people, yielding whenever one is in use.

    Each try waits only briefly for its table, so that no queue forms behind it.
    """
    with connection.cursor() as cursor:
        cursor.execute("SET lock_timeout = '200ms'")
        try:
            for model in _describing_people():
                while not _try_to_rewrite(model._meta.db_table):
                    yield
        finally:
            cursor.execute("RESET lock_timeout")


def _describing_people() -> list[type[Model]]:
    with_keypoints = [model for model in apps.get_models() if issubclass(model, WithKeypoints)]
    return [Subject, Enrolment, Search, *with_keypoints]


def _try_to_rewrite(table: str) -> bool:
    try:
        with connection.cursor() as cursor:
            cursor.execute(f'VACUUM (FULL, ANALYZE) "{table}"')
    except OperationalError as error:
        if getattr(error.__cause__, "sqlstate", "") != _LOCK_NOT_AVAILABLE:
            raise
        return False
    return True
