"""A site of release 0.1.0 is upgraded in place, and restored from its backup on both databases."""

import base64
import json
import zipfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
import requests

from dfi.keypoints import cards
from dfi_web.ops import sequences
from tests import PASSWORD, photos
from tests.release import pinned
from tests.server.conftest import DFI, Site, best, run, running
from tests.server.servers import Postgres, until

pytestmark = [pytest.mark.server, pytest.mark.models]
WAYS = ["data folder", "backup into SQLite", "backup into PostgreSQL"]


@dataclass
class Upgraded:
    site: Site
    dump: Path  # a backup by today's code, from before anything ran
    lists: dict  # the API's answers, from before any worker ran


@pytest.fixture(scope="module", params=WAYS)
def upgraded(request, tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("release"), dict(pinned.SETTINGS)
    with ExitStack() as stack:
        if "PostgreSQL" in request.param:
            settings |= stack.enter_context(Postgres()).settings
        if request.param == "data folder":
            pinned.data_folder(folder / "data")
        else:
            assert (
                run(folder, "restore", pinned.backup(folder / "old.zip"), **settings).stderr == ""
            )
        assert run(folder, "backup", "new.zip", **settings).stderr == ""

        web = DFI, "serve", "--port", "0", "--no-workers"
        site = stack.enter_context(running(folder, command=web, **settings)).use(pinned.TOKEN)
        lists = {name: site.call(f"{name}/?page_size=500") for name in pinned.LISTS}
        lists = json.loads(json.dumps(lists).replace(site.url, ""))

        worker = {"command": (DFI, "worker"), "DFI_DATA_DIR": str(folder / "data")}
        stack.enter_context(running(folder / "workers", **worker, **settings))
        until(lambda: not site.query("select 1 from jobs_job where ended is null"))
        yield Upgraded(site, folder / "new.zip", lists)


def contents(backup):
    """A backup's rows by table and key, and its files by name."""
    tables, files = {}, {}
    with zipfile.ZipFile(backup) as archive:
        for name in archive.namelist():
            if name.startswith("tables/"):
                records = map(json.loads, archive.read(name).splitlines())
                table = Path(name).stem.replace(".", "_")
                tables[table] = {record["pk"]: record["fields"] for record in records}
            elif name.startswith("files/"):
                files[name] = archive.read(name)
    return tables, files


def name_today(table):
    for old, new in sequences.renames():
        if table == old:
            table = new
    return table


def lost_fields(old, new):
    """A renamed field counts as kept if its value is in one of the row's new fields."""
    added = [value for name, value in new.items() if name not in old]
    return [
        name
        for name, value in old.items()
        if (new[name] != value if name in new else value not in added)
    ]


def test_the_fixtures_use_every_table():
    tables, _ = contents(pinned.FOLDER / "backup.zip")
    assert len(tables) == 27
    assert [table for table, rows in tables.items() if not rows] == []


def test_every_row_and_every_file_is_whole(upgraded, tmp_path):
    old_tables, old_files = contents(pinned.backup(tmp_path / "old.zip"))
    tables, files = contents(upgraded.dump)
    for key, old in old_tables["identification_template"].items():
        new = tables["identification_storedtemplate"][key]
        views, numbers = (
            np.frombuffer(base64.b64decode(row.pop("vectors")), "<f4") for row in (old, new)
        )
        # The whole face and the one with painted eyes are kept, after two measures of quality.
        assert numbers[2:].tolist() == views.reshape(4, 128)[[0, 2]].ravel().tolist()
    lost = [
        (table, key, field)
        for table, rows in old_tables.items()
        for key, row in rows.items()
        for field in lost_fields(row, tables[name_today(table)][key])
    ]
    assert lost == []
    assert [name for name, content in old_files.items() if files.get(name) != content] == []


def test_the_api_lists_what_the_release_listed(upgraded):
    changed = []
    for name, listed in pinned.LISTS.items():
        today = {row["id"]: row for row in upgraded.lists[name]["results"]}
        for row in listed["results"]:
            changed += pinned.differences(row, today.get(row["id"]), f"{name}/{row['id']}")
    assert changed == []


def test_the_jobs_that_waited_are_done(upgraded):
    site = upgraded.site
    waiting = [job for job in pinned.LISTS["jobs"]["results"] if job["state"] == "queued"]
    assert [site.finished(job)["state"] for job in waiting] == ["done", "done"]
    (search,) = site.call(f"searches/?job={waiting[1]['id']}")["results"]
    assert best(search)[:2] == ("match", "Ádmiral 提督")


def test_it_serves_todays_shipped_model_unasked_and_matches(upgraded):
    site = upgraded.site
    (in_service,) = [model for model in site.call("models/")["results"] if model["in_service"]]
    assert in_service["sha256"] == cards.shipped_digest()
    assert best(site.identify(photos.retaken(photos.astronaut())))[:2] == ("match", "Astronaut")


def test_an_erased_subjects_number_is_not_given_out_again(upgraded):
    assert upgraded.site.call("subjects/", name="Next", consent_purpose="Tests")["id"] == 6


def test_the_old_password_opens_a_page_for_every_kind_of_row(upgraded):
    url, browser = upgraded.site.url, requests.Session()
    browser.get(f"{url}/login/")
    form = {"username": "admin", "password": PASSWORD}
    browser.post(f"{url}/login/", form | {"csrfmiddlewaretoken": browser.cookies["csrftoken"]})
    paths = """subjects/1 subjects/4 subjects/questions photos/1/points searches/1 searches/2
        searches/3 candidates/1 audit training/datasets/1 training/datasets/2 training/images/1
        training/runs/1 training/runs/2 training/evaluations/1 training/studies/1
        training/models/1 training/models/2""".split()  # noqa: SIM905
    answers = {path: browser.get(f"{url}/{path}/", allow_redirects=False) for path in paths}
    assert [path for path, answer in answers.items() if answer.status_code != 200] == []


def test_an_open_question_can_be_answered(upgraded):
    site = upgraded.site
    (question,) = site.call("enrolments/?state=looks_like_another")["results"]
    answered = site.call(f"enrolments/{question['id']}/answer/", face=0, wait=60)
    assert answered["state"] == "enrolled"


@pytest.mark.training
def test_a_cancelled_run_resumes_from_its_checkpoint(upgraded):
    site = upgraded.site
    resumed = site.api.post(f"{site.url}/api/v1/runs/2/resume/").json()
    assert site.finished(resumed["job"])["state"] == "done"
    assert "Resumed from the checkpoint" in site.call("runs/2/")["log"]
