"""Keypoints as rows store them."""

import hashlib
import json
from typing import Any

import numpy as np
from django.db import models

from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import COUNT, Array, present


def keypoint_fields(points: Array, hidden: Array | None) -> dict[str, Any]:
    """Convert arrays to the `points` and `hidden` columns of a `WithKeypoints` row."""
    located = zip(points.tolist(), present(points), strict=True)
    return {
        "points": [pair if is_present else None for pair, is_present in located],
        "hidden": [] if hidden is None else hidden.tolist(),
    }


def as_array(points: list[Any]) -> Array:
    """Convert stored points to a (14, 2) array, with NaN where one is absent."""
    return np.array([pair or [np.nan, np.nan] for pair in points], dtype=float)


class WithKeypoints(models.Model):
    """A row with a face's 14 keypoints."""

    points = models.JSONField(default=list)  # [x, y] for each, or null where absent
    hidden = models.JSONField(default=list)  # a flag for each; empty if the network gives none

    class Meta:
        abstract = True

    @property
    def point_array(self) -> Array:
        """The points as a (14, 2) array, with NaN where one is absent."""
        return as_array(self.points)

    @property
    def hidden_array(self) -> Array:
        """The hidden flags as a (14,) array. All are false if the network gave none."""
        return np.array(self.hidden or [False] * COUNT, dtype=bool)

    @property
    def occlusion(self) -> Occlusion:
        """Which parts of the face are covered."""
        return Occlusion.of(self.hidden_array)

    def revision_with(self, status: object) -> str:
        """Return a token that changes whenever the points, their flags or this status do."""
        annotation = json.dumps([self.points, self.hidden, status])
        return hashlib.sha256(annotation.encode()).hexdigest()[:16]
