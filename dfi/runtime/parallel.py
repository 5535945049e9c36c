"""Working on several photos at once. Decoding and inference both release the interpreter."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import TypeVar

from dfi.errors import ImageError, InputError
from dfi.runtime import cores, memory

Item = TypeVar("Item")
Value = TypeVar("Value")
THREADS = min(8, cores.count())
_WAIT_SECONDS = 0.1
logger = logging.getLogger(__name__)
_at_work: set[int] = set()  # the ids of the threads that are working on an item


def has_idle_core() -> bool:
    """Tell whether fewer items are being worked on than there are cores for them."""
    return len(_at_work) < THREADS


def each(
    work: Callable[[Item], Value],
    items: Iterable[Item],
    while_waiting: Callable[[], None] = lambda: None,
) -> Iterator[tuple[Item, Value | ImageError]]:
    """Yield each item with its value, in order. One that fails gives its error; the rest go on.

    `while_waiting` is called in the caller's thread several times a second. If it raises, or the
    caller leaves the loop, no more work is begun and none is waited for.
    """

    def oldest() -> tuple[Item, Value | ImageError]:
        item, future = pending.popleft()
        while not wait([future], _WAIT_SECONDS).done:
            while_waiting()
        return item, future.result()

    pending: deque[tuple[Item, Future[Value | ImageError]]] = deque()
    pool = ThreadPoolExecutor(THREADS)
    try:
        for item in items:
            pending.append((item, pool.submit(_attempt, work, item)))
            if len(pending) > THREADS:  # few enough results in memory at a time
                yield oldest()
        while pending:
            yield oldest()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _attempt(work: Callable[[Item], Value], item: Item) -> Value | ImageError:
    """Return one item's value, or a new error, whose traceback keeps no decoded photo alive."""
    _at_work.add(threading.get_ident())
    try:
        with memory.scope():
            return work(item)
    except ImageError as error:
        return ImageError(str(error))
    except InputError:  # about a model or a setting, and so about every item
        raise
    except Exception as error:
        logger.exception("A file could not be processed")
        # Without the message, which may hold a path or a person's name.
        return ImageError(f"The file could not be processed ({type(error).__name__}).")
    finally:
        _at_work.remove(threading.get_ident())
