"""Deleting biometric data, on request and when it is due. Files go with their rows."""

from datetime import timedelta

from django.conf import settings
from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.jobs.models import Attachment, Job
from identification.models import Enrolment, Photo, Search, Subject, Verdict
from identification.services import serving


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
    _scrub()


@transaction.atomic
def erase_photo(user: User, photo: Photo) -> None:
    user.require(Role.OPERATOR)
    serving.subject_changed(photo.subject_id)
    audit.record(user, Action.ERASED, f"photo {photo.pk} of subject {photo.subject_id}")
    photo.candidate_set.update(points=[], hidden=[])
    photo.delete()
    _scrub()


@transaction.atomic
def erase_search(user: User, search: Search) -> None:
    user.require(Role.OPERATOR)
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


def _scrub() -> None:
    """SQLite zeroes deleted rows (`secure_delete`), but its log keeps their old pages until now."""

    def empty_log() -> None:
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    if connection.vendor == "sqlite":
        transaction.on_commit(empty_log, robust=True)
