"""Keeping one worker process alive for each queue."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable

from django.db import Error, close_old_connections

from dfi_web.jobs import recovery, workers
from dfi_web.jobs.models import Job, Worker

logger = logging.getLogger(__name__)
_RESTART_SECONDS = 3


class Supervisor:
    """Starts a worker for each queue, and another whenever one ends."""

    def __init__(self, queues: Iterable[str]) -> None:
        self._workers = {queue: _spawn(queue) for queue in dict.fromkeys(queues)}
        self._started = dict.fromkeys(self._workers, time.monotonic())

    def run(self, stop: threading.Event) -> None:
        """Keep the workers alive until `stop` is set, then end them."""
        try:
            while not stop.wait(0.5):
                self._restart_dead_workers()
        finally:
            self._stop()

    def _restart_dead_workers(self) -> None:
        for queue, worker in self._workers.items():
            is_alive = worker.poll() is None
            just_started = time.monotonic() - self._started[queue] < _RESTART_SECONDS
            if is_alive or just_started:
                continue
            logger.warning(
                "The %s worker ended with %s; starting another.", queue, worker.returncode
            )
            _reap(worker, recovery.DIED)
            self._workers[queue] = _spawn(queue)
            self._started[queue] = time.monotonic()

    def _stop(self) -> None:
        """Kill the workers. Jobs resume from their own records, so none is waited for."""
        for worker in self._workers.values():
            worker.kill()
        for worker in self._workers.values():
            _reap(worker)


def on_signals() -> threading.Event:
    """Return an event that Ctrl-C, or any other request to end, sets."""
    stop = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: stop.set())
    return stop


def _spawn(queue: str) -> "subprocess.Popen[bytes]":
    # In a session of its own, so that Ctrl-C reaches the supervisor alone.
    command = [sys.executable, "-P", "-m", "dfi_web", "worker", "--supervised", "--queue", queue]
    return subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True)


def _reap(worker: "subprocess.Popen[bytes]", crash: str = "") -> None:
    """Wait for a worker to end, and put its job back in the queue."""
    worker.communicate()
    name = workers.name(worker.pid)
    close_old_connections()
    try:
        recovery.release(Job.objects.filter(worker=name), crash)
        Worker.objects.filter(name=name).delete()
    except Error as error:  # the sweep will notice its silence
        logger.warning("Could not release the jobs of %s: %s", name, error)


def exit_with_supervisor() -> None:
    """End this worker when its supervisor ends, which closes its standard input."""

    def watch() -> None:
        os.read(0, 1)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()
