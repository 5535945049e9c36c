"""A whole training run: the loop, its checkpoints and the finished model."""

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
    on_step: Callable[[], None],
    on_checkpoint: Callable[[Path], None],
) -> None:
    """Train to the end. Checkpoints come often at first, so that a curve soon has a shape."""

    def checkpoint() -> float:
        started = time.monotonic()
        trainer.validate()
        trainer.save_checkpoint(folder / CHECKPOINT)
        on_checkpoint(folder / CHECKPOINT)
        cost, seconds = time.monotonic() - started, trainer.state.seconds
        gap = max(_SHORTEST_GAP, seconds / 4)
        return seconds + max(min(gap, _LONGEST_GAP), min(cost / _OVERHEAD, 2 * seconds))

    due = trainer.state.seconds + _SHORTEST_GAP
    for _ in trainer.steps():
        on_step()
        if trainer.state.seconds >= due and trainer.progress < 1:
            due = checkpoint()
    history = trainer.state.history
    if not history or history[-1]["epoch"] != trainer.epoch:
        checkpoint()


def status(trainer: Trainer) -> str:
    minutes, seconds = divmod(round(trainer.seconds_left), 60)
    return (
        f"Epoch {trainer.epoch:.1f}, {trainer.images_per_second:.0f} images a second, "
        f"{minutes}:{seconds:02} left"
    )


def log_line(row: dict[str, float | None]) -> str:
    parts = {
        "epoch": "epoch {:6.1f}",
        "loss": "loss {:7.3f}",
        "nme": "validation NME {:5.2f}",
        "within_5": "within 5: {:4.1f}%",
    }
    return "  ".join(
        form.format(row[name]) for name, form in parts.items() if row[name] is not None
    )
