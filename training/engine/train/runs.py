"""Driving a trainer to its end, with validation and checkpoints on the way."""

import time
from collections.abc import Callable
from pathlib import Path

from training.engine.train.loop import Trainer

CHECKPOINT = "checkpoint.pt"
_LONGEST_GAP = 60  # seconds between checkpoints
_SHORTEST_GAP = 2
_OVERHEAD = 0.03  # the share of the time that validating and saving may take


def drive(
    trainer: Trainer,
    folder: Path,
    on_step: Callable[[], None] = lambda: None,
    on_checkpoint: Callable[[Path], None] = lambda path: None,
) -> None:
    """Train to the end, keeping the latest checkpoint in `folder`."""

    def checkpoint() -> None:
        trainer.validate()
        trainer.save_checkpoint(folder / CHECKPOINT)
        on_checkpoint(folder / CHECKPOINT)

    due = trainer.state.seconds + _SHORTEST_GAP
    for _ in trainer.steps():
        on_step()
        trained = trainer.state.seconds
        if trained >= due and trainer.progress < 1:
            started = time.monotonic()
            checkpoint()
            due = trained + _gap(trained, cost=time.monotonic() - started)
    history = trainer.state.history
    if not history or history[-1].epoch != trainer.epoch:
        checkpoint()


def _gap(trained: float, cost: float) -> float:
    """Return the seconds until the next checkpoint: few at first, so that a curve soon shows."""
    wanted = min(max(_SHORTEST_GAP, trained / 4), _LONGEST_GAP)
    affordable = min(cost / _OVERHEAD, 2 * trained)
    return max(wanted, affordable)


def status(trainer: Trainer) -> str:
    """Describe a run's epoch, speed and remaining time in a line."""
    minutes, seconds = divmod(round(trainer.seconds_left), 60)
    return (
        f"Epoch {trainer.epoch:.1f}, {trainer.images_per_second:.0f} images a second, "
        f"{minutes}:{seconds:02} left"
    )
