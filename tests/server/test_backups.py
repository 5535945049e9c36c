"""Backups of a site in use, on both databases."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests import photos
from tests.server.conftest import best, run
from tests.server.servers import Postgres

pytestmark = [pytest.mark.server, pytest.mark.models]
MANY_JOBS = """
from django.utils import timezone
from dfi_web.jobs.models import Job
jobs = [Job(queue="search", state="done", ended=timezone.now()) for _ in range(5000)]
Job.objects.bulk_create(jobs)
"""


@pytest.fixture(params=["sqlite", "postgresql"])
def new_database(request):
    """Call it for the settings of an empty database."""
    with ExitStack() as servers:
        yield (
            lambda: {} if request.param == "sqlite" else servers.enter_context(Postgres()).settings
        )


def test_a_busy_site_is_backed_up_and_no_id_is_given_out_twice(new_database, start, tmp_path):
    site = start(**new_database()).sign_up()
    site.enrol("Astronaut", photos.astronaut())
    erased = site.enrol("Admiral", photos.admiral())
    deleted = site.call("galleries/", name="Crew")["id"]  # the audit trail has no word of it
    for path in (f"subjects/{erased}/", f"galleries/{deleted}/"):
        assert site.api.delete(f"{site.url}/api/v1/{path}").ok
    assert run(tmp_path, "shell", "-c", MANY_JOBS, **site.settings).returncode == 0
    finished = threading.Event()

    def search():
        count = 0
        while not finished.is_set():
            site.call("identify/", {"photos": photos.upload(photos.astronaut())})
            count += 1
        return count

    with ThreadPoolExecutor() as pool:
        clients = [pool.submit(search) for _ in range(2)]
        try:
            done = run(tmp_path, "backup", "site.zip", **site.settings)
        finally:
            finished.set()
    assert (done.returncode, done.stderr) == (0, "")
    assert all(client.result() > 1 for client in clients)
    site.stop()

    (folder := tmp_path / "new").mkdir()
    settings = new_database()
    assert run(folder, "restore", tmp_path / "site.zip", **settings).stderr == ""
    restored = start(folder, **settings).use(site.token)
    assert restored.call("jobs/")["count"] > 5000
    assert restored.enrol("New", photos.admiral()) == erased + 1
    assert restored.call("galleries/", name="New")["id"] == deleted + 1
    assert best(restored.identify(photos.astronaut()))[:2] == ("match", "Astronaut")
