"""A face found in a photo."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import NAMES, Array

NO_FACE = "No face found."


@dataclass(frozen=True)
class Face:
    box: Array  # x, y, width, height
    points: Array  # (14, 2)
    hidden: Array | None  # (14,) bool; None from a network without hidden flags
    uncertainty: float = 0.0  # the mean spread of its heat-maps, as a fraction of the crop

    @property
    def occlusion(self) -> Occlusion:
        return Occlusion.of(self.hidden)

    def moved(self, scale: float, origin: Array | float = 0.0) -> "Face":
        """This face in a copy of its photo that starts at `origin` and is scaled."""
        box = np.concatenate([self.box[:2] - origin, self.box[2:]]) * scale
        return replace(self, box=box, points=(self.points - origin + 0.5) * scale - 0.5)

    def as_json(self) -> dict[str, Any]:
        flags = [None] * len(NAMES) if self.hidden is None else self.hidden.tolist()
        return {
            "box": [round(float(value)) for value in self.box],
            "keypoints": [
                {"name": name, "x": round(float(x), 2), "y": round(float(y), 2), "hidden": flag}
                for name, (x, y), flag in zip(NAMES, self.points, flags, strict=True)
            ],
            "covered": self.occlusion.parts,
        }


@dataclass(frozen=True)
class Track:
    """One person's evidence: their face in a photo, or in the best frames of a clip."""

    face: Face  # the one that is shown
    aligned: list[Array]  # its aligned crop first
    frame: int = 0
