"""A throwaway site for benchmarks. Importing this points Django at it."""

import atexit
import os
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import django
import requests

from dfi_web.common import datadir

os.environ |= {
    "DFI_DATA_DIR": tempfile.mkdtemp(prefix="dfi-benchmark-"),
    "DJANGO_SETTINGS_MODULE": "dfi_web.settings",
}
for _name in ("DFI_DATABASE_URL", "DFI_STORAGE", "DFI_BROKER_URL", "DFI_URL"):
    os.environ.pop(_name, None)
atexit.register(shutil.rmtree, os.environ["DFI_DATA_DIR"], ignore_errors=True)
datadir.prepare()
django.setup()
DFI = [sys.executable, "-m", "dfi_web"]


def seconds(work: Callable[[], object]) -> float:
    """Time one call of `work`."""
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.2)


class Site:
    """`dfi serve` in a process of its own, with an administrator's token and session."""

    def __init__(self, **settings: str) -> None:
        started = time.perf_counter()
        self._process = subprocess.Popen(
            [*DFI, "serve", "--port", "0"],
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            text=True,
        )
        assert self._process.stdout
        self.url = re.findall(r"http://[\d.:]+", self._process.stdout.readline())[0]
        requests.get(f"{self.url}/login/").raise_for_status()
        self.serving_after = time.perf_counter() - started
        self._thread = threading.local()
        self._log_in()
        until(lambda: len(self.call("workers/")["workers"]) == 3)
        self.ready_after = time.perf_counter() - started

    def _log_in(self) -> None:
        from django.test import Client

        from accounts import services
        from accounts.models import Role, User

        user, _ = User.objects.get_or_create(username="benchmark", role=Role.ADMINISTRATOR)
        browser = Client()
        browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
        self._cookies = {"dfi_session": browser.cookies["dfi_session"].value, "csrftoken": "a" * 32}
        _, self._token = services.create_token(user, "benchmark")

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.communicate()

    def _send(self, path: str, files: Any, fields: Any, **options: Any) -> requests.Response:
        if not hasattr(self._thread, "session"):  # each client keeps a connection of its own
            self._thread.session = requests.Session()
            self._thread.session.trust_env = False
        method = "POST" if files or fields else "GET"
        answer: requests.Response = self._thread.session.request(
            method, self.url + path, data=fields, files=files, **options
        )
        answer.raise_for_status()
        return answer

    def call(self, path: str, files: Any = None, **fields: Any) -> Any:
        """Call the API: a POST if there are files or fields, else a GET."""
        headers = {"Authorization": f"Bearer {self._token}"}
        return self._send(f"/api/v1/{path}", files, fields, headers=headers).json()

    def page(self, path: str, files: Any = None, **fields: Any) -> str:
        """Fetch a page, or send its form, as a logged-in browser does."""
        headers = {"X-CSRFToken": self._cookies["csrftoken"]}
        return self._send(path, files, fields, headers=headers, cookies=self._cookies).text

    def identify(self, *paths: Path) -> Any:
        answer = self.call("identify/", [("photos", path.read_bytes()) for path in paths], wait=60)
        assert answer["job"]["state"] == "done", answer
        return answer["searches"]

    def finish(self, job: Any) -> None:
        until(lambda: self.call(f"jobs/{job['id']}/")["ended"])

    def worker_megabytes(self) -> float:
        """Read the search worker's resident memory. This needs Linux."""
        workers = self.call("workers/")["workers"]
        name = next(worker["name"] for worker in workers if worker["queue"] == "search")
        _, pid = name.rsplit(":", 1)
        status = Path(f"/proc/{pid}/status").read_text()
        (kilobytes,) = re.findall(r"VmRSS:\s+(\d+)", status)
        return int(kilobytes) / 1000
