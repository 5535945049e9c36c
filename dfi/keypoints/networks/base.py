"""What every keypoint network takes and gives."""

from dataclasses import dataclass
from typing import ClassVar

from torch import Tensor, nn


@dataclass
class Output:
    """What a network makes of a batch of crops."""

    points: Tensor  # (N, 14, 2), fractions of the crop
    spread: Tensor | None = None  # (N, 14), of each heat-map, in the same unit
    heatmaps: Tensor | None = None  # (N, 14, 64, 64), non-negative
    hidden: Tensor | None = None  # (N, 14), logits
    stages: tuple[Tensor, ...] = ()  # the raw maps of each stage, for the loss
    regressed: bool = False
    landmarks: Tensor | None = None  # (N, 68, 2), iBUG's points, in training only


class KeypointNetwork(nn.Module):
    """Maps RGB crops (N, 3, size, size) with values 0-255 to an Output."""

    size: ClassVar[int]

    def __init__(self, width: float = 1.0, regressed: bool = False) -> None:
        """`regressed` maps are Gaussians, as in the paper; others are log-probabilities."""
        super().__init__()
        self.width, self.regressed = width, regressed

    def channels(self, full: int) -> int:
        """Scale a layer's channels by the network's width, to a multiple of eight."""
        return max(8, round(full * self.width / 8) * 8)
