import json
import re
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests import photos
from tests.server.conftest import best, run, until

pytestmark = [pytest.mark.server, pytest.mark.shared]


def test_make_run_with_no_hub_and_no_models_uses_star_net_says_so_and_stops_cleanly(start):
    site = start(
        command=("make", "run", "ARGS=--port 0"), cwd=photos.ROOT, DFI_MODEL_DIR=""
    ).sign_up()
    site.enrol("Astronaut", photos.astronaut())
    site.enrol("Admiral", photos.admiral())
    found = site.identify(photos.admiral())
    assert (found["method"], best(found)[:2]) == ("star-net", ("review", "Admiral"))
    assert "DFI_MODEL_DIR" in found["notice"]
    assert "Running on star-net only" in site.output
    assert stat.S_IMODE((site.folder / "data").stat().st_mode) == 0o700
    assert sum("worker" in line for line in site.processes().values()) == 3
    site.stop()
    assert site.processes() == {}


def test_a_killed_site_leaves_no_worker_and_keeps_its_key_and_its_jobs(start):
    site = start().sign_up()
    key = (site.folder / "data/secret_key").read_text()
    job = site.call(
        "enrol/",
        {"photos": photos.upload(photos.astronaut())},
        name="A",
        consent_purpose="x",
        wait=0,
    )["job"]
    site.process.send_signal(signal.SIGKILL)
    until(lambda: not site.processes(), 20)
    again = start().use(site.token)
    assert again.finished(job)["state"] == "done"
    assert "/setup/" not in again.output
    assert (site.folder / "data/secret_key").read_text() == key


def test_a_backup_of_a_running_site_restores_to_the_same_results(start, tmp_path):
    site = start().sign_up()
    site.enrol("Astronaut", photos.astronaut())
    gallery = site.call("galleries/", name="Crew")["id"]
    site.call(
        "enrol/",
        {"photos": photos.upload(photos.admiral())},
        name="Admiral",
        consent_purpose="x",
        galleries=gallery,
        wait=60,
    )
    before = site.identify(photos.retaken(photos.admiral()))
    assert run(tmp_path, "backup", "site.zip").returncode == 0
    assert "empty data folder" in run(tmp_path, "restore", "site.zip").stderr
    (tmp_path / "new").mkdir()
    assert "not a DFI backup" in run(tmp_path / "new", "restore", site.log).stderr
    assert run(tmp_path / "new", "restore", tmp_path / "site.zip").stderr == ""
    restored = start(tmp_path / "new").use(site.token)
    for path in ("subjects/", "searches/"):
        assert restored.call(path) == site.call(path)
    after = restored.identify(photos.retaken(photos.admiral()))
    assert best(after) == pytest.approx(best(before), abs=1e-5)
    assert restored.enrol("New", photos.london(1)) == 3


def test_the_curl_examples_of_the_docs_work(start, tmp_path):
    site = start().sign_up()
    photos.written(
        tmp_path,
        {"portrait.jpg": photos.astronaut(), "probe.jpg": photos.retaken(photos.astronaut())},
    )
    (tmp_path / "people.zip").write_bytes(photos.zipped({"Admiral/a.jpg": photos.admiral()}))
    site.finished(
        site.call("identify/", {"photos": photos.upload(b"x")}, wait=0)["job"]
    )  # the worker is up
    answers = []
    for example in re.findall(
        r"```sh\n(curl .*?)```", (photos.ROOT / "docs/api.md").read_text(), re.DOTALL
    ):
        script = f"DFI={site.url}/api/v1 TOKEN={site.token}\n{example}"
        done = subprocess.run(["sh", "-ec", script], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, example + done.stdout
        answers.append(done.stdout)
    assert len(answers) >= 5
    assert best(json.loads(answers[1])["searches"][0])[0] == "match"
    assert "Astronaut" not in json.dumps(site.call("subjects/"))


def test_schemathesis_finds_no_server_error(start, tmp_path):
    site = start().sign_up()
    site.enrol("Astronaut", photos.astronaut())
    site.identify(photos.astronaut())
    site.call(
        "datasets/import/",
        {"archive": photos.upload(photos.zipped({"a.jpg": photos.astronaut()}))},
        wait=60,
    )
    (tmp_path / "schema.json").write_text(json.dumps(site.call("schema/")))
    # It would otherwise lock itself out, by revoking its token or disabling its user.
    keep = (
        "--exclude-operation-id",
        "tokens_destroy",
        "--exclude-operation-id",
        "users_partial_update",
        # A worker would post to whatever address it made up.
        "--exclude-operation-id",
        "webhooks_create",
    )
    done = run(
        tmp_path,
        *(
            "run",
            "schema.json",
            "--url",
            site.url,
            "--header",
            f"Authorization: Bearer {site.token}",
            *keep,
        ),
        *(
            "--checks",
            "not_a_server_error",
            "--phases",
            "fuzzing",
            "--max-examples",
            "12",
            "--seed",
            "1",
        ),
        *("--request-timeout", "90", "--suppress-health-check", "all"),
        command=str(Path(sys.executable).with_name("schemathesis")),
    )
    assert done.returncode == 0, done.stdout


def test_the_documented_production_settings_pass_djangos_check(tmp_path):
    done = run(
        tmp_path, "check", "--deploy", "--fail-level", "WARNING", DFI_URL="https://dfi.example.org"
    )
    assert done.returncode == 0, done.stderr


def test_the_web_process_never_imports_pytorch(tmp_path):
    script = (
        "import sys, dfi_web.urls, dfi_web.ops.management.commands.serve; sys.exit('torch' in "
        "sys.modules)"
    )
    assert run(tmp_path, "shell", "--no-imports", "-c", script).returncode == 0
