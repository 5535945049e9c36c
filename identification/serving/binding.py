"""Handing a worker's index cache to the tasks that need it."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from dfi.errors import InputError
from dfi_web.celery import app
from dfi_web.jobs.runner import task
from identification.serving.cache import IndexCache

TaskFunction = TypeVar("TaskFunction", bound=Callable[..., Any])
EXPECTED = (InputError,)  # a job that fails with one of these shows its message to the user
_declared: dict[str, Callable[..., Any]] = {}


def task_with_cache(name: str) -> Callable[[TaskFunction], TaskFunction]:
    """Declare a task that takes a `cache` argument. Celery learns of it in `bind_tasks`."""

    def declare(work: TaskFunction) -> TaskFunction:
        _declared[name] = work
        return work

    return declare


def bind_tasks(cache: IndexCache) -> None:
    """Register every app's tasks with Celery, giving this cache to those that take one."""
    app.loader.import_default_modules()
    for name, work in _declared.items():
        app.tasks.pop(name, None)  # Celery keeps the first task of a name
        task(name, EXPECTED)(partial(work, cache=cache))
