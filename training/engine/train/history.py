"""How far a run has come, and what it measured on the way."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class HistoryRow:
    """The figures at one checkpoint. Those of validation are None if the run has no such faces."""

    epoch: float
    seconds: float
    loss: float | None  # the mean since the row before
    nme: float | None
    within_5: float | None  # the percentage of points within 5% of the eye span

    def log_line(self) -> str:
        """Format the known figures as a line of the run's log."""
        parts = [f"epoch {self.epoch:6.1f}"]
        if self.loss is not None:
            parts.append(f"loss {self.loss:7.3f}")
        if self.nme is not None:
            parts.append(f"validation NME {self.nme:5.2f}")
        if self.within_5 is not None:
            parts.append(f"within 5: {self.within_5:4.1f}%")
        return "  ".join(parts)


@dataclass(frozen=True)
class RunStatus:
    """A run's position and speed, from which the time of later runs is estimated."""

    epoch: float
    images_per_second: float
    seconds_left: float
    device: str
    architecture: str
    width: float


@dataclass
class TrainingState:
    """The position of a run, which its checkpoint holds beside the weights."""

    step: int = 0
    seconds: float = 0.0
    history: list[HistoryRow] = field(default_factory=list)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "TrainingState":
        """Rebuild a state from what `dataclasses.asdict` made of it."""
        history = [HistoryRow(**row) for row in stored["history"]]
        return cls(stored["step"], stored["seconds"], history)
