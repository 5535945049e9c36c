"""Settings of the whole process that speed training up. Nothing applies them unasked."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import torch

# From glibc's malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_INT_MAX = 2**31 - 1


@dataclass(frozen=True)
class ProcessTuning:
    """What a trainer may change in the process that it runs in. The default is nothing.

    `keep_freed_memory` stops glibc from returning each step's activations to the kernel, since
    faulting them in again costs a fifth of the time. It lasts until the process ends.

    `flush_denormals` rounds the far tails of heat-maps to zero during each step, since CPUs crawl
    on such numbers. It is switched off after each step.
    """

    keep_freed_memory: bool = False
    flush_denormals: bool = False

    def tune_allocator(self) -> None:
        """Make glibc keep freed memory, if that was asked for."""
        if self.keep_freed_memory and platform.libc_ver()[0] == "glibc":
            libc = ctypes.CDLL(None)
            libc.mallopt(_M_TRIM_THRESHOLD, _INT_MAX)
            libc.mallopt(_M_MMAP_THRESHOLD, _INT_MAX)

    @contextmanager
    def denormals_flushed(self) -> Iterator[None]:
        """Treat denormal numbers as zero inside the block, if that was asked for."""
        if not self.flush_denormals:
            yield
            return
        torch.set_flush_denormal(True)
        try:
            yield
        finally:
            torch.set_flush_denormal(False)


UNTUNED = ProcessTuning()
# For a process that exists to train: a command, or the train worker.
DEDICATED = ProcessTuning(keep_freed_memory=True, flush_denormals=True)


@contextmanager
def torch_threads(count: int | None) -> Iterator[None]:
    """Give PyTorch this many threads inside the block. With None it keeps those that it has."""
    if not count:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)
