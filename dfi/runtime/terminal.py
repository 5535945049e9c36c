"""Progress and notices on standard error, so that standard output holds results alone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

stderr = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


class Bar(Progress):
    """A progress bar that can make way for results."""

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Step aside while results are printed to the same terminal."""
        shared = not self.disable and sys.stdout.isatty()
        if shared:
            self.live.stop()
        yield
        if shared:
            self.live.start()


def progress_bar() -> Bar:
    """Make a bar that shows only on a terminal, and vanishes at its end."""
    return Bar(
        console=stderr, transient=True, redirect_stdout=False, disable=not stderr.is_terminal
    )
