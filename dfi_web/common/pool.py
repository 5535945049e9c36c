"""The few database connections that a web process's many threads share.

Django gives each thread a connection of its own. Here a thread borrows one for a request, and
hands it back while it waits for a job, so that waiting costs a sleeping thread and nothing more.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from queue import LifoQueue

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

SIZE = 16

# The last one returned goes out first, so that a quiet site opens few. None is one not yet made.
_idle: LifoQueue[BaseDatabaseWrapper | None] = LifoQueue()
for _ in range(SIZE):
    _idle.put(None)


class _Held(threading.local):
    connection: BaseDatabaseWrapper | None = None


_held = _Held()


@contextmanager
def borrowed() -> Iterator[None]:
    """Run the block on one of the pool's connections, as soon as one is free."""
    connection = _take()
    try:
        connection.close_if_unusable_or_obsolete()
        yield
    finally:
        _give_back()


@contextmanager
def handed_back() -> Iterator[None]:
    """Let others use this thread's borrowed connection, if any, while the block makes no query."""
    if _held.connection is None or _held.connection.in_atomic_block:
        yield
        return
    _give_back()
    try:
        yield
    finally:
        _take().close_if_unusable_or_obsolete()


def _take() -> BaseDatabaseWrapper:
    connection = _idle.get()
    if connection is None:
        connection = connections.create_connection(DEFAULT_DB_ALIAS)
        connection.inc_thread_sharing()
    connections[DEFAULT_DB_ALIAS] = _held.connection = connection
    return connection


def _give_back() -> None:
    connection, _held.connection = _held.connection, None
    del connections[DEFAULT_DB_ALIAS]
    _idle.put(connection)
