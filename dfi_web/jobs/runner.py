"""The one place where a job is claimed, kept alive and ended."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db import Error, InterfaceError, OperationalError, connection, transaction
from django.db.models import F
from django.utils import timezone

from dfi_web.celery import app
from dfi_web.jobs import recovery, services, workers
from dfi_web.jobs.models import Job, State

Value = TypeVar("Value")
logger = logging.getLogger(__name__)


class Stopped(Exception):
    """The job was cancelled, or has been given to another worker."""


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
        while not until.wait(workers.HEARTBEAT_SECONDS):
            try:
                self.row.update(heartbeat=timezone.now())
            except Error as error:
                logger.warning("No heartbeat for %s: %s", self.job, error)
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
    claim = _insist(partial(_claim, job_id))
    if claim is None:  # a repeated message, or a job cancelled while it waited
        return
    over = threading.Event()
    threading.Thread(target=claim.beat, args=[over], daemon=True).start()
    try:
        _insist(_attempt(claim, work, expected))
    finally:
        over.set()


@transaction.atomic
def _claim(job_id: str) -> Claim | None:
    claimed = Job.objects.filter(pk=job_id, state=State.QUEUED).update(
        state=State.RUNNING,
        claims=F("claims") + 1,
        worker=workers.name(os.getpid()),
        heartbeat=timezone.now(),
    )
    return Claim(Job.objects.get(pk=job_id)) if claimed else None


def _attempt(
    claim: Claim, work: Work, expected: tuple[type[Exception], ...]
) -> Callable[[], object]:
    """Do the work. What is returned records how it went."""
    end = partial(services.end, claim.row)
    try:
        result = work(claim, **claim.job.arguments)
        return partial(end, State.DONE, progress=1, message="", result=result or {})
    except Stopped:
        return partial(end, State.CANCELLED)
    except ValidationError as error:
        return partial(end, State.FAILED, error=" ".join(error.messages))
    except expected as error:
        return partial(end, State.FAILED, error=str(error))
    except (OperationalError, InterfaceError) as error:  # restarting, or its disk is full
        logger.warning("%s lost the database: %s", claim.job, error)
        connection.close()
        cause = "The database failed again and again. The server's log has the details."
        return partial(recovery.release, claim.row, cause)
    except Exception as error:
        logger.exception("%s crashed", claim.job)
        cause = (isinstance(error, OSError) and error.strerror) or type(error).__name__
        return partial(end, State.FAILED, error=f"{cause}. The server's log has the details.")


def _insist(write: Callable[[], Value]) -> Value:
    """A worker has nothing better to do than to wait for its database."""
    while True:
        try:
            return write()
        except (OperationalError, InterfaceError) as error:
            logger.warning("Waiting for the database: %s", error)
            connection.close()
            time.sleep(2)
