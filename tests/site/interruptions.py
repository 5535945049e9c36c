"""A worker that dies in the middle of an import, and the restart that follows."""

from contextlib import suppress
from itertools import count
from unittest.mock import patch

from dfi_web.jobs import recovery
from dfi_web.jobs.models import Job
from identification.serving.binding import bind_tasks
from identification.serving.cache import IndexCache
from identification.work import enrolling
from tests.site.conftest import work


class Killed(BaseException):
    """Passes every handler, so that the job stays claimed as a killed worker leaves it."""


def interrupted(after_files):
    settle, settled = enrolling.settle, count()

    def settle_or_die(*arguments):
        if next(settled) == after_files:
            raise Killed
        settle(*arguments)

    with patch.object(enrolling, "settle", settle_or_die), suppress(Killed):
        work()


def restart():
    bind_tasks(IndexCache())
    recovery.release(Job.objects.all())
    work()
