"""The one place where a job is claimed, kept alive and ended."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DatabaseError, close_old_connections, connection, transaction
from django.db.models import F
from django.utils import timezone

from dfi_web.celery import app
from dfi_web.jobs import services
from dfi_web.jobs.models import Job, State

HEARTBEAT_SECONDS = 5
logger = logging.getLogger(__name__)


class Stopped(Exception):
    """The job was cancelled, or has been given to another worker."""


def worker_name(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}"


class Claim:
    """A worker's hold on a job."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.row = Job.objects.filter(pk=job.pk, state=State.RUNNING, claims=job.claims)
        self._reported = time.monotonic()

    def report(self, progress: float, message: str = "") -> None:
        """Show progress (0 to 1), and stop here if asked to. Cheap enough for every item."""
        if time.monotonic() - self._reported < 0.25:
            return
        self._reported = time.monotonic()
        if not self.row.filter(cancel_requested=False).update(progress=progress, message=message):
            raise Stopped

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that is entered only while the job is still this worker's."""
        with transaction.atomic():
            if not self.row.update(heartbeat=timezone.now()):
                raise Stopped
            yield

    def beat(self, until: threading.Event) -> None:
        while not until.wait(HEARTBEAT_SECONDS):
            try:
                self.row.update(heartbeat=timezone.now())
            except DatabaseError:
                logger.exception("No heartbeat for %s", self.job)
            finally:
                connection.close()


Work = Callable[..., dict[str, Any] | None]


def task(name: str, expected: tuple[type[Exception], ...] = ()) -> Callable[[Work], Work]:
    """Register `work(claim, **arguments)`. An expected error's message is shown to the user."""

    def register(work: Work) -> Work:
        def receive(job_id: str) -> None:
            run(job_id, work, expected)

        app.task(receive, name=name, lazy=False)
        return work

    return register


def run(job_id: str, work: Work, expected: tuple[type[Exception], ...] = ()) -> None:
    claimed = Job.objects.filter(pk=job_id, state=State.QUEUED).update(
        state=State.RUNNING,
        claims=F("claims") + 1,
        worker=worker_name(os.getpid()),
        heartbeat=timezone.now(),
    )
    if not claimed:  # a repeated message, or a job cancelled while it waited
        return
    claim, over = Claim(Job.objects.get(pk=job_id)), threading.Event()
    threading.Thread(target=claim.beat, args=[over], daemon=True).start()
    try:
        result = work(claim, **claim.job.arguments)
        services.end(claim.row, State.DONE, progress=1, message="", result=result or {})
    except Stopped:
        services.end(claim.row, State.CANCELLED)
    except ValidationError as error:
        services.end(claim.row, State.FAILED, error=" ".join(error.messages))
    except expected as error:
        services.end(claim.row, State.FAILED, error=str(error))
    except Exception as error:
        logger.exception("%s crashed", claim.job)
        close_old_connections()
        cause = error.strerror if isinstance(error, OSError) else None
        message = f"{cause or type(error).__name__}. The server's log has the details."
        services.end(claim.row, State.FAILED, error=message)
    finally:
        over.set()
