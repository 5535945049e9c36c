"""A real site: `dfi serve` with its workers, on a free loopback port."""

import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import psycopg
import pytest
import requests
from playwright.sync_api import expect, sync_playwright

from tests import PASSWORD, photos
from tests.server.servers import free_port, until
from tests.settings import ZOO

DFI = str(Path(sys.executable).with_name("dfi"))
expect.set_options(timeout=60_000)


def environment(folder, **changes):
    """No site, models or hub cache but those that the test sets up."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("AWS_", "DFI_", "DJANGO_", "PYTHON"))
    }
    own = {
        "DFI_DATA_DIR": str(folder / "data"),
        "DFI_MODEL_DIR": str(ZOO),
        "PYTHONPATH": str(photos.ROOT),  # this checkout, whichever one is installed
        "HF_HOME": str(folder / "hub"),
        "HF_ENDPOINT": f"http://127.0.0.1:{free_port()}",  # where nothing listens
    }
    return kept | own | changes


def run(folder, *arguments, command=DFI, **changes):
    return subprocess.run(
        [command, *map(str, arguments)],
        env=environment(folder, **changes),
        cwd=folder,
        capture_output=True,
        text=True,
        timeout=600,
    )


class Site:
    def __init__(
        self, folder, command=(DFI, "serve", "--port", "0"), cwd=None, wait=True, **changes
    ):
        folder.mkdir(exist_ok=True)
        self.folder, self.log, self.api = folder, folder / "serve.log", requests.Session()
        self.settings = changes
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command,
                env=environment(folder, **changes),
                cwd=cwd or folder,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if wait:
            self.started()

    def started(self):
        until(lambda: "DFI is running" in self.output or self.process.poll() is not None)
        assert self.process.poll() is None, self.output
        self.url = "".join(re.findall(r"running at (http://127.0.0.1:\d+)", self.output))
        return self

    @property
    def output(self):
        return self.log.read_text()

    @property
    def setup_link(self):
        return re.search(r"http\S+/setup/\S+", self.output)[0]

    def sign_up(self):
        """Create the administrator, and a token for `call`."""
        browser = requests.Session()

        def post(url, **fields):
            browser.get(url)
            return browser.post(
                url, {**fields, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            )

        post(self.setup_link, username="admin", password=PASSWORD, again=PASSWORD)
        return self.use(
            re.search(r'id="secret">(\w+)', post(f"{self.url}/account/", name="tests").text)[1]
        )

    def use(self, token):
        self.token, self.api.headers["Authorization"] = token, f"Bearer {token}"
        return self

    def call(self, path, files=None, **fields):
        response = self.api.request(
            "POST" if files or fields else "GET",
            f"{self.url}/api/v1/{path}",
            data=fields,
            files=files,
        )
        assert response.ok, response.text
        return response.json()

    def finished(self, job):
        return until(lambda: (now := self.call(f"jobs/{job['id']}/"))["ended"] and now)

    def enrol(self, name, picture):
        answer = self.call(
            "enrol/", {"photos": photos.upload(picture)}, name=name, consent_purpose="Tests", wait=0
        )
        assert self.finished(answer["job"])["state"] == "done"
        return answer["subject"]["id"]

    def identify(self, picture):
        job = self.finished(
            self.call("identify/", {"photos": photos.upload(picture)}, wait=0)["job"]
        )
        return self.call(f"searches/?job={job['id']}")["results"][0]

    def query(self, sql):
        url, file = self.settings.get("DFI_DATABASE_URL"), self.folder / "data/dfi.sqlite3"
        with closing(psycopg.connect(url) if url else sqlite3.connect(file, 30)) as database:
            rows = database.execute(sql)
            found = rows.fetchall() if rows.description else []
            database.commit()
            return found

    def processes(self):
        """Every process with this site's data folder, by its command line."""
        found = {}
        for place in Path("/proc").glob("[0-9]*"):
            try:
                if (
                    f"DFI_DATA_DIR={self.folder}/data\0".encode()
                    in (place / "environ").read_bytes()
                ):
                    found[int(place.name)] = (
                        (place / "cmdline").read_text().replace("\0", " ").strip()
                    )
            except OSError:
                continue
        return found

    def worker(self, queue):
        ending = f"--supervised --queue {queue}"
        return next(pid for pid, line in self.processes().items() if line.endswith(ending))

    def kill_worker(self, queue):
        os.kill(self.worker(queue), signal.SIGKILL)

    def import_london(self, people, poses="neutral.jpg"):
        folders = sorted(photos.DATA.glob("london/people/*"))[people]
        paths = [path for folder in folders for path in folder.glob(poses)]
        archive = photos.zipped({f"{p.parent.name}/{p.name}": p.read_bytes() for p in paths})
        files = {"archive": photos.upload(archive)}
        return self.call("import/", files, consent_purpose="Tests", wait=0)

    def stop(self):
        """As Ctrl-C does."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGINT)
        self.process.wait(30)


def best(search):
    (face,) = search["faces"]
    return face["decision"], face["candidates"][0]["subject"], face["candidates"][0]["score"]


@contextmanager
def running(folder, **options):
    """A site that is stopped afterwards, and whose log must then hold no traceback."""
    site = Site(folder, **options)
    try:
        yield site
    finally:
        site.stop()
    assert "Traceback" not in site.output, site.output


@pytest.fixture
def start(tmp_path):
    with ExitStack() as sites:
        yield lambda folder=tmp_path, **options: sites.enter_context(running(folder, **options))


@pytest.fixture
def page():
    """A Chromium page. Any console error, and any request to another host, fails the test."""
    flags = [
        "--disable-quic",
        "--use-fake-device-for-media-stream",
        "--use-fake-ui-for-media-stream",
    ]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or "chromium", args=flags
        )
        page, problems = browser.new_page(viewport={"width": 1280, "height": 860}), []
        page.set_default_timeout(60_000)
        page.on(
            "console",
            lambda message: (
                message.type == "error" and problems.append(f"{message.text} {message.location}")
            ),
        )
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on(
            "request",
            lambda sent: (
                re.match(r"(blob:)?http://127.0.0.1|data:", sent.url) or problems.append(sent.url)
            ),
        )
        yield page
        browser.close()
    assert problems == []
