"""Watching over a job whose files are read in other threads."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from dfi.errors import ImageError
from dfi.runtime import parallel
from dfi.runtime.progress import Progress
from dfi_web.jobs import recovery
from dfi_web.jobs.models import Job, Queue, State
from dfi_web.jobs.runner import Claim, Stopped

Item = TypeVar("Item")
Value = TypeVar("Value")
QUICK_SECONDS = 2.0  # for which a job may keep others waiting in the queue of searches
_READING = 0.8  # of the time that an item takes; the rest is the caller's


class Watch:
    """Reports a job's progress, stops it when it is cancelled, and moves it if it proves slow."""

    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._started = time.monotonic()
        self._done, self._total = 0, 1
        self._reading: dict[int, tuple[float, str]] = {}  # each item's last report
        self._ended = False

    def each(
        self, read: Callable[[Item, Progress], Value], items: Sequence[Item]
    ) -> Iterator[tuple[Item, Value | ImageError]]:
        """Yield each item with what `read` makes of it, as `parallel.each` does."""

        def read_one(number: int) -> Value:
            return read(items[number], partial(self._note, number))

        def while_waiting() -> None:
            share, step = self._reading.get(self._done, (0, ""))
            self._report(_READING * share, step)

        self._total = len(items)
        try:
            for number, value in parallel.each(read_one, range(len(items)), while_waiting):
                self.finishing(0, "")
                yield items[number], value
                self._done += 1
        finally:
            self._ended = True

    def finishing(self, share: float, step: str) -> None:
        """Report how far the caller is with the item that it was last given."""
        self._report(_READING + (1 - _READING) * share, step)

    def _note(self, number: int, share: float, step: str) -> None:
        """Take a report from a reading thread, which must not use the database."""
        if self._ended:
            raise ImageError("The job has stopped.")
        self._reading[number] = share, step

    def _report(self, share_of_item: float, step: str) -> None:
        share = (self._done + share_of_item) / self._total
        photo = f"Photo {self._done + 1} of {self._total}"
        self._claim.report(share, f"{photo}: {step.lower()}" if step else photo)
        if self._is_in_the_way(share):
            self._claim.row.update(queue=Queue.BATCH)
            recovery.release(self._claim.row)
            raise Stopped

    def _is_in_the_way(self, share: float) -> bool:
        """Tell whether quick work waits behind this job, which still has long to go.

        How many faces a file holds shows only once it is read, so no choice of queue can know.
        """
        is_one_photo = self._total == 1 and not self._reading  # only a clip reports
        if self._claim.job.queue != Queue.SEARCH or is_one_photo:
            return False
        spent = time.monotonic() - self._started
        is_slow = spent > QUICK_SECONDS and spent * (1 - share) > QUICK_SECONDS * share
        return is_slow and Job.objects.filter(queue=Queue.SEARCH, state=State.QUEUED).exists()
