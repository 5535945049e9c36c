"""What a search and an import ask of the database, and how their waits are cut short."""

import math
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from accounts.services import create_token
from dfi_web.jobs import runner, waiting
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job, Queue, State
from identification.services import imports
from tests import photos
from tests.site.conftest import CONSENT, work


@pytest.fixture(autouse=True)
def no_progress_reports(monkeypatch):
    """How many a job makes depends on the machine's speed."""
    monkeypatch.setattr(runner, "_REPORT_SECONDS", math.inf)


def counted(action):
    """Count the statements that read or write rows, and the commits."""
    with CaptureQueriesContext(connection) as queries:
        action()
    verbs = [query["sql"].split()[0] for query in queries]
    statements = [verb for verb in verbs if verb in {"SELECT", "INSERT", "UPDATE", "DELETE"}]
    return len(statements), verbs.count("COMMIT")


def test_a_search_through_the_api_takes_few_queries(zoo, admin, enrol):
    enrol("Ada", photos.astronaut())
    _, secret = create_token(admin, "Door")
    client = Client(headers={"Authorization": f"Bearer {secret}"})

    def identify():
        answer = client.post("/api/v1/identify/", {"photos": photos.upload(photos.astronaut())})
        assert answer.json()["searches"][0]["faces"][0]["candidates"][0]["subject"] == "Ada"

    identify()
    statements, commits = counted(identify)
    assert statements <= 35  # two are those of `work`
    assert commits == 4


def test_each_further_person_of_an_import_takes_few_queries_and_one_commit(admin, enrol):
    enrol("First", photos.admiral())

    def cost(*names):
        files = {f"{name}/a.jpg": photos.encoded(picture) for name, picture in names}
        job = imports.start(admin, photos.upload(photos.zipped(files)), CONSENT)
        used = counted(work)
        assert job.enrolments.filter(state="enrolled").count() == len(names)
        return used

    one = cost(("Ada", photos.astronaut()))
    two = cost(("Bo", photos.retaken(photos.admiral())), ("Cy", photos.retaken(photos.astronaut())))
    assert two[0] - one[0] <= 26
    assert two[1] - one[1] == 1


def test_the_end_of_a_job_releases_its_waiter_without_a_look_at_the_database(admin, monkeypatch):
    monkeypatch.setattr(waiting, "_open_among", lambda job_ids: job_ids)
    job = jobs.start(admin, "test", Queue.TRAIN)
    with ThreadPoolExecutor() as pool:
        waited = pool.submit(waiting.watcher.wait, job.pk, 60)
        while not waiting.watcher._waiters:
            time.sleep(0.001)
        (waiter,) = waiting.watcher._waiters
        jobs.end(Job.objects.all(), State.DONE)
        assert waiter.released.is_set()
        waited.result()
