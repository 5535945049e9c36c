"""Working on several photos at once. Decoding and inference both release the interpreter."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from dfi.errors import ImageError

Item = TypeVar("Item")
Value = TypeVar("Value")
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
THREADS = min(8, _CORES)


def each(
    work: Callable[[Item], Value], items: Iterable[Item]
) -> Iterator[tuple[Item, Value | ImageError]]:
    """Each item with its value, in order. A bad photo gives its error, and the rest go on."""

    def attempt(item: Item) -> tuple[Item, Value | ImageError]:
        try:
            return item, work(item)
        except ImageError as error:
            return item, error

    with ThreadPoolExecutor(THREADS) as pool:
        pending: deque[Future[tuple[Item, Value | ImageError]]] = deque()
        for item in items:
            pending.append(pool.submit(attempt, item))
            if len(pending) > THREADS:  # few enough decoded photos in memory at a time
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
