"""Sharing a process's memory among the threads that decode photos and videos."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

BUDGET = 960_000_000  # bytes; with the models beside it, a worker stays under 2 GB

_reserved: dict[int, int] = {}  # bytes, by the id of each thread that is inside `scope`
_changed = threading.Condition()


@contextmanager
def scope() -> Iterator[None]:
    """Keep what this thread reserves until the outermost such block ends."""
    thread = threading.get_ident()
    if thread in _reserved:
        yield
        return
    with _changed:
        _reserved[thread] = 0
    try:
        yield
    finally:
        with _changed:
            del _reserved[thread]
            _changed.notify_all()


def reserve(size: int) -> None:
    """Wait until this thread may use `size` bytes in all. Outside a scope, do nothing."""
    thread = threading.get_ident()
    size = min(size, BUDGET)
    if thread not in _reserved or size <= _reserved[thread]:
        return
    with _changed:
        # Two threads that kept their shares while they waited for more could wait for ever.
        _reserved[thread] = 0
        _changed.notify_all()
        _changed.wait_for(lambda: sum(_reserved.values()) + size <= BUDGET)
        _reserved[thread] = size
