import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from django.core.cache import cache
from django.core.exceptions import PermissionDenied, ValidationError
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.test import Client
from django.utils import timezone
from rest_framework.throttling import UserRateThrottle

from dfi_web.celery import app
from dfi_web.common.storage import RandomName
from dfi_web.jobs import broker, recovery, runner, services
from dfi_web.jobs.models import Job, Queue, State, Worker
from dfi_web.ops import housekeeping
from tests import photos
from tests.site.conftest import client_of, stored_files, user_with

LONG_AGO = timezone.now() - timedelta(hours=1)


def messages():
    """Take every message from the broker; give each one's arguments."""
    with app.connection_for_read() as link:
        taken = iter(lambda: link.default_channel.basic_get(Queue.TRAIN, no_ack=True), None)
        return [message.decode()[0] for message in taken]


@pytest.fixture
def job(admin):
    broker.prepare()
    messages()
    with services.staged([ContentFile(b"upload")]) as (file,), transaction.atomic():
        job = services.start(admin, "test", Queue.TRAIN, number=3)
        services.attach(job, file)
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
        recovery.release(Job.objects.all(), recovery.DIED if crashed else "")
        states.append(Job.objects.get().state)
    assert states == [State.QUEUED] * 4 + [State.FAILED]


def test_a_lost_message_is_sent_again_once_a_worker_is_idle(job):
    Job.objects.update(sent=LONG_AGO)
    recovery.sweep()
    assert messages() == []
    Worker.objects.create(name="idle", queue=job.queue, started=LONG_AGO, seen=timezone.now())
    recovery.sweep()
    recovery.sweep()
    assert messages() == [[str(job.pk)]]


def test_only_this_databases_old_orphans_are_deleted(job, settings):
    orphan, earlier, foreign = (
        default_storage.save(name, ContentFile(b"x"))
        for name in (*(RandomName("photos", ".jpg")(job, "") for _ in "12"), "photos/holiday.jpg")
    )
    os.utime(default_storage.path(earlier), (0, 0))
    housekeeping.delete_orphans()
    assert orphan in stored_files(settings)
    housekeeping.delete_orphans(timedelta(0))
    assert stored_files(settings) == {job.attachments.get().file.name, earlier, foreign}


def test_of_many_processes_one_gets_a_periodic_tasks_turn():
    def ask(_):
        with closing(connection):
            return housekeeping.is_my_turn("test", 600)

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(ask, range(24))) == 1


def test_past_the_request_rate_pages_and_api_refuse_that_user_alone(client, monkeypatch):
    monkeypatch.setattr(UserRateThrottle, "THROTTLE_RATES", {"user": "3/minute"})
    cache.clear()
    answers = [client.get(path) for path in ["/subjects/", "/api/v1/jobs/"] * 3]
    assert [answer.status_code for answer in answers] == [200] * 3 + [429] * 3
    assert answers[-1].json()["error"]["code"] == "throttled"
    assert 0 < int(answers[-1]["Retry-After"]) <= 60
    assert client_of(user_with("viewer")).get("/subjects/").status_code == 200


def test_a_full_queue_refuses_a_search_and_keeps_nothing_of_it(client, settings, monkeypatch):
    monkeypatch.setattr(services, "MAX_QUEUED", 1)
    first, second = (
        client.post("/api/v1/identify/", {"photos": photos.upload(b"x"), "wait": 0}) for _ in "12"
    )
    assert (first.status_code, second.status_code) == (202, 400)
    assert "already waiting" in second.json()["error"]["message"]
    assert len(stored_files(settings)) == 1


def test_the_site_is_ready_once_a_search_worker_is(job, client):
    assert (Client().get("/healthz").status_code, Client().get("/readyz").status_code) == (200, 503)
    Worker.objects.create(name="here:1", queue="search", started=LONG_AGO, seen=timezone.now())
    assert Client().get("/readyz").status_code == 200
    queues = client.get("/api/v1/workers/").json()["queues"]
    assert [(one["workers"], one["waiting"]) for one in queues] == [(1, 0), (0, 0), (0, 1)]
    assert b"here:1" in client.get("/workers/").content
