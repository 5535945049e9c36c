from typing import Any

import numpy as np
from django.db import models

from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import COUNT, Array, present


def keypoint_fields(points: Array, hidden: Array | None) -> dict[str, Any]:
    """Arrays as the fields of a Marked row."""
    pairs = [
        pair if there else None
        for pair, there in zip(points.tolist(), present(points), strict=True)
    ]
    return {"points": pairs, "hidden": [] if hidden is None else hidden.tolist()}


def as_array(points: list[Any]) -> Array:
    return np.array([pair or [np.nan, np.nan] for pair in points], dtype=float)


class WithKeypoints(models.Model):
    """A row with a face's 14 keypoints."""

    points = models.JSONField(default=list)  # [x, y] for each, or null where absent
    hidden = models.JSONField(default=list)  # a flag for each; empty if the network gives none

    class Meta:
        abstract = True

    @property
    def point_array(self) -> Array:
        return as_array(self.points)

    @property
    def hidden_array(self) -> Array:
        return np.array(self.hidden or [False] * COUNT, dtype=bool)

    @property
    def occlusion(self) -> Occlusion:
        return Occlusion.of(self.hidden_array)
