"""Deleting biometric data, on request and when it is due. Files go with their rows."""

from collections.abc import Iterator
from datetime import timedelta

from django.apps import apps
from django.conf import settings
from django.db import OperationalError, connection, transaction
from django.db.backends.utils import CursorWrapper
from django.db.models import Model, Q
from django.utils import timezone

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Attachment, Job, Queue, State
from identification import serving
from identification.models import Enrolment, Photo, Search, Subject, Verdict, WithKeypoints

REWRITE = "identification.rewrite_tables"


@transaction.atomic
def erase_subject(user: User, subject: Subject) -> None:
    """Their photos, templates, candidacies and data-set images, and every probe named as them."""
    user.require(Role.OPERATOR)
    serving.subject_changed(subject.pk)
    named = subject.candidates.filter(
        Q(rank=1, face__decision="match") | Q(verdict=Verdict.CONFIRMED)
    )
    Search.objects.filter(pk__in=list(named.values_list("face__search", flat=True))).delete()
    for job, slot in (
        subject.enrolments.filter(job__attachments__isnull=False)
        .values_list("job", "pk")
        .distinct()
    ):
        Attachment.objects.filter(job=job, slot=slot).delete()
    audit.record(user, Action.ERASED, f"subject {subject.pk}")
    subject.delete()
    _scrub(rewrite=True)


@transaction.atomic
def erase_photo(user: User, photo: Photo) -> None:
    user.require(Role.OPERATOR)
    serving.subject_changed(photo.subject_id)
    audit.record(user, Action.ERASED, f"photo {photo.pk} of subject {photo.subject_id}")
    photo.storedcandidate_set.update(points=[], hidden=[])
    photo.delete()
    _scrub(rewrite=True)


@transaction.atomic
def erase_search(user: User, search: Search) -> None:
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
    probes = Search.objects.filter(created__lt=due).delete()[1].get("identification.Search", 0)
    Enrolment.objects.filter(created__lt=due).delete()
    Job.objects.filter(task__startswith="identification.", ended__lt=due).delete()
    if probes:
        audit.record(None, Action.ERASED, f"{probes} expired probes")
    _scrub()


def _scrub(*, rewrite: bool = False) -> None:
    """SQLite zeroes deleted rows (`secure_delete`), but its log keeps their old pages until now.

    PostgreSQL keeps them in its files until their tables are rewritten.
    """
    if connection.vendor == "sqlite":
        transaction.on_commit(_empty_log, robust=True)
    elif rewrite and not Job.objects.filter(task=REWRITE, state=State.QUEUED).exists():
        jobs.start(None, REWRITE, Queue.BATCH)


def _empty_log() -> None:
    connection.cursor().execute("PRAGMA wal_checkpoint(TRUNCATE)")


def rewrite_tables() -> Iterator[None]:
    """Pauses between tries. A table in use is waited for briefly, so that no queue forms behind."""
    with connection.cursor() as cursor:
        cursor.execute("SET lock_timeout = '200ms'")
        try:
            for table in (model._meta.db_table for model in _describing_people()):
                while not _rewritten(cursor, table):
                    yield
        finally:
            cursor.execute("RESET lock_timeout")


def _describing_people() -> list[type[Model]]:
    return [
        Subject,
        Enrolment,
        Search,
        *(m for m in apps.get_models() if issubclass(m, WithKeypoints)),
    ]


def _rewritten(cursor: CursorWrapper, table: str) -> bool:
    try:
        cursor.execute(f"VACUUM (FULL, ANALYZE) {connection.ops.quote_name(table)}")
    except OperationalError as error:
        if getattr(error.__cause__, "sqlstate", "") != "55P03":  # lock_not_available
            raise
        return False
    return True
