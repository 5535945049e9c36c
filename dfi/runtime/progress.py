"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]  # takes a share from 0 to 1, and what is going on


def quiet(share: float, message: str) -> None:
    """Ignore a report of progress."""
