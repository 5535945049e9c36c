"""Keeping one worker process alive for each queue."""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterable

from dfi_web.jobs import recovery
from dfi_web.jobs.models import Job
from dfi_web.jobs.runner import worker_name

logger = logging.getLogger(__name__)
_RESTART_SECONDS = 3


class Supervisor:
    def __init__(self, queues: Iterable[str]) -> None:
        self._workers = {queue: _spawn(queue) for queue in queues}
        self._started = dict.fromkeys(self._workers, time.monotonic())

    def check(self) -> None:
        for queue, worker in self._workers.items():
            if worker.poll() is None or time.monotonic() - self._started[queue] < _RESTART_SECONDS:
                continue
            logger.warning(
                "The %s worker ended with %s; starting another.", queue, worker.returncode
            )
            _reap(worker, crashed=True)
            self._workers[queue], self._started[queue] = _spawn(queue), time.monotonic()

    def stop(self) -> None:
        """Jobs resume from their own records, so there is nothing to wait for."""
        for worker in self._workers.values():
            worker.kill()
        for worker in self._workers.values():
            _reap(worker, crashed=False)


def _spawn(queue: str) -> "subprocess.Popen[bytes]":
    # In a session of its own, so that Ctrl-C reaches the supervisor alone.
    command = [sys.executable, "-P", "-m", "dfi_web", "worker", "--supervised", "--queue", queue]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


def _reap(worker: "subprocess.Popen[bytes]", crashed: bool) -> None:
    worker.communicate()
    recovery.release(Job.objects.filter(worker=worker_name(worker.pid)), crashed=crashed)


def exit_with_supervisor() -> None:
    """The supervisor holds this process's standard input open for as long as it lives."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
