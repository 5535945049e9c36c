from datetime import timedelta

import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import transaction
from django.utils import timezone

from dfi_web import housekeeping
from dfi_web.celery import app
from dfi_web.jobs import broker, recovery, runner, services
from dfi_web.jobs.models import Job, Queue, State
from tests.site.conftest import stored_files, user_with

LONG_AGO = timezone.now() - timedelta(hours=1)


def messages():
    """Take every message from the broker; give each one's arguments."""
    with app.connection_for_read() as connection:
        taken = iter(lambda: connection.default_channel.basic_get(Queue.TRAIN, no_ack=True), None)
        return [message.decode()[0] for message in taken]


@pytest.fixture
def job(admin):
    broker.prepare()
    messages()
    with transaction.atomic():
        job = services.start(admin, "test", Queue.TRAIN, number=3)
        services.attach(job, ContentFile(b"upload"))
        assert messages() == []
    assert messages() == [[str(job.pk)]]
    return job


def after(job, work):
    runner.run(str(job.pk), work)
    job.refresh_from_db()
    return job


def test_a_message_delivered_twice_runs_once_and_the_upload_is_deleted(job, settings):
    calls = []
    for _ in range(2):
        after(job, lambda claim, number: calls.append(number) or {"answer": number})
    assert (calls, job.state, job.result) == ([3], State.DONE, {"answer": 3})
    assert stored_files(settings) == set()


@pytest.mark.parametrize(
    ("error", "shown"),
    [
        (ValidationError("Too big."), "Too big."),
        (KeyError("private"), "KeyError."),
        (OSError(28, "No space left"), "No space left"),
    ],
)
def test_a_failure_shows_its_cause_but_a_crash_no_details(job, error, shown):
    def work(claim, number):
        raise error

    assert after(job, work).state == State.FAILED
    assert job.error.startswith(shown)


def test_a_running_job_stops_when_cancelled(job, admin):
    def work(claim, number):
        services.cancel(admin, job)
        while True:
            claim.report(0.5)

    assert after(job, work).state == State.CANCELLED


def test_only_its_owner_or_an_administrator_cancels_a_job(job, admin):
    with pytest.raises(PermissionDenied):
        services.cancel(user_with("trainer"), job)
    services.cancel(admin, job)
    assert after(job, lambda claim, number: 1 / 0).state == State.CANCELLED


def test_a_worker_that_was_given_up_for_dead_can_write_nothing_more(job):
    def work(claim, number):
        Job.objects.update(heartbeat=LONG_AGO)
        recovery.sweep()
        with claim.writing():
            Job.objects.update(message="written")

    assert (after(job, work).state, job.message, job.attachments.count()) == (State.QUEUED, "", 1)
    assert messages() == [[str(job.pk)]]


def test_a_job_that_kills_its_worker_is_not_retried_without_end(job):
    states = []
    for crashed in (False, False, True, True, True):
        Job.objects.update(state=State.RUNNING)
        recovery.release(Job.objects.all(), crashed=crashed)
        states.append(Job.objects.get().state)
    assert states == [State.QUEUED] * 4 + [State.FAILED]


def test_a_lost_message_is_sent_again_once(job):
    Job.objects.update(sent=LONG_AGO)
    recovery.sweep()
    recovery.sweep()
    assert messages() == [[str(job.pk)]]


def test_an_orphaned_file_is_deleted_once_it_is_old(job, settings):
    orphan = default_storage.save("photos/ab/orphan.jpg", ContentFile(b"x"))
    housekeeping.delete_orphans()
    assert orphan in stored_files(settings)
    housekeeping.delete_orphans(timedelta(0))
    assert stored_files(settings) == {job.attachments.get().file.name}
