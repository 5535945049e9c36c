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
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def until(condition: Callable[[], object]) -> None:
    while not condition():
        time.sleep(0.2)


class Site:
    def __init__(self, **settings: str) -> None:
        from django.test import Client

        from accounts import services
        from accounts.models import Role, User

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
        user = User.objects.get_or_create(username="benchmark", role=Role.ADMINISTRATOR)[0]
        browser = Client()
        browser.force_login(user, "django.contrib.auth.backends.ModelBackend")
        self._cookies = {"dfi_session": browser.cookies["dfi_session"].value, "csrftoken": "a" * 32}
        self._token, self._own = services.create_token(user, "benchmark")[1], threading.local()
        until(lambda: len(self.call("workers/")["workers"]) == 3)
        self.ready_after = time.perf_counter() - started

    def __enter__(self) -> "Site":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.terminate()
        self._process.communicate()

    def _send(self, path: str, files: Any, fields: Any, **options: Any) -> requests.Response:
        session = vars(self._own).setdefault("session", requests.Session())
        session.trust_env = False
        method = "POST" if files or fields else "GET"
        answer: requests.Response = session.request(
            method, self.url + path, data=fields, files=files, **options
        )
        answer.raise_for_status()
        return answer

    def call(self, path: str, files: Any = None, **fields: Any) -> Any:
        headers = {"Authorization": f"Bearer {self._token}"}
        return self._send(f"/api/v1/{path}", files, fields, headers=headers).json()

    def page(self, path: str, files: Any = None, **fields: Any) -> str:
        headers = {"X-CSRFToken": self._cookies["csrftoken"]}
        return self._send(path, files, fields, headers=headers, cookies=self._cookies).text

    def identify(self, *paths: Path) -> Any:
        answer = self.call("identify/", [("photos", path.read_bytes()) for path in paths], wait=60)
        assert answer["job"]["state"] == "done", answer
        return answer["searches"]

    def finish(self, job: Any) -> None:
        until(lambda: self.call(f"jobs/{job['id']}/")["ended"])

    def worker_megabytes(self) -> float:
        workers = self.call("workers/")["workers"]
        pid = next(one["name"] for one in workers if one["queue"] == "search").rpartition(":")[2]
        return int(re.findall(r"VmRSS:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1000
