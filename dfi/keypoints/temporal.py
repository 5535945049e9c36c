"""Temporal pooling (the paper's section 3, after Pfister et al. 2015).

The heat-maps of neighbouring frames are warped to the middle one along dense optical flow, and
merged by a 1x1 convolution over time: a learnt weight for each point and each offset.
"""

from collections.abc import Sequence
from typing import Any, TypeVar

import cv2
import numpy as np

from dfi.keypoints import crops
from dfi.keypoints.cards import POOLED_FRAMES
from dfi.keypoints.crops import CropBox
from dfi.keypoints.model import KeypointModel
from dfi.keypoints.points import COUNT, Array

Maps = TypeVar("Maps", bound=Any)
REACH = POOLED_FRAMES // 2
_NUDGE = 0.01  # of the crop: about the usual error of a visible point


def flow(middle: Array, other: Array) -> Array:
    """Find where each pixel of the middle crop lies in the other, as offsets (height, width, 2)."""
    first, second = (cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY) for crop in (middle, other))
    dense = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    return np.asarray(dense.calc(first, second, None))  # type: ignore[call-overload]


def without_occluders(offsets: Array, back: Array) -> Array:
    """Keep the flow that can be trusted, and use the head's motion behind a passing object."""
    size = len(offsets)
    grid = np.stack(np.meshgrid(*[np.arange(size, dtype=np.float32)] * 2), axis=-1)
    there = grid + offsets
    inner = np.s_[size // 5 : -size // 5 : 4, size // 5 : -size // 5 : 4]
    returned = cv2.remap(back, there[..., 0], there[..., 1], cv2.INTER_LINEAR)
    sure = np.linalg.norm(offsets + returned, axis=-1) < size / 128
    if sure[inner].sum() < 10:
        return np.zeros_like(offsets)
    head = cv2.estimateAffine2D(
        grid[inner][sure[inner]], there[inner][sure[inner]], ransacReprojThreshold=size / 128
    )[0]
    if head is None:
        return np.zeros_like(offsets)
    rigid = cv2.transform(grid, head) - grid
    sure &= np.linalg.norm(offsets - rigid, axis=-1) < size / 50
    return np.asarray(np.where(sure[..., None], offsets, rigid), np.float32)


def warp(maps: Array, offsets: Array) -> Array:
    """Move another frame's maps (14, cells, cells) to where they would lie in the middle frame."""
    cells = maps.shape[-1]
    coarse = (
        cv2.resize(offsets, (cells, cells), interpolation=cv2.INTER_AREA) * cells / len(offsets)
    )
    x, y = np.meshgrid(*[np.arange(cells, dtype=np.float32)] * 2)
    return np.stack(
        [cv2.remap(one, x + coarse[..., 0], y + coarse[..., 1], cv2.INTER_LINEAR) for one in maps]
    )


def window(images: Array, maps: Array, middle: int) -> Array:
    """Warp the maps (7, 14, cells, cells) around one frame to it. Beyond the ends they are 0."""
    stack = np.zeros((POOLED_FRAMES, *maps.shape[1:]), np.float32)
    stack[REACH] = maps[middle]
    for other in range(max(0, middle - REACH), min(len(maps), middle + REACH + 1)):
        if other != middle:
            offsets = without_occluders(
                flow(images[middle], images[other]), flow(images[other], images[middle])
            )
            stack[other - middle + REACH] = warp(maps[other], offsets)
    return stack


def merge(stack: Maps, weights: Maps) -> Maps:
    """Merge windows (..., 7, 14, cells, cells) by weights (14, 7) into one map for each point.

    It takes NumPy's arrays or PyTorch's, through which the weights are learnt.
    """
    merged = (stack * weights.T[:, :, None, None]).sum(-4)
    merged = merged / (merged.sum((-2, -1))[..., None, None] + 1e-12)
    # The cube lets a frame that sees a point outweigh several that guess at it.
    sharpened: Maps = merged**3
    return sharpened


def _mean_points(maps: Array) -> Array:
    """Return the mean point of each map (14, cells, cells), as fractions of the crop."""
    centres = (np.arange(maps.shape[-1]) + 0.5) / maps.shape[-1]
    marginals = np.stack([maps.sum(axis=-2), maps.sum(axis=-1)], axis=-2)
    return np.asarray(marginals @ centres / marginals.sum(axis=-1).clip(1e-30))


def default_weights() -> Array:
    """Return the weights for a model that has learnt none: nearer frames count for more."""
    distances = np.abs(np.arange(POOLED_FRAMES) - REACH)
    return np.tile(REACH + 1 - distances, (COUNT, 1)).astype(np.float32)


class Clip:
    """One face's crops and heat-maps through consecutive frames."""

    def __init__(
        self, keypoint_model: KeypointModel, frames: Sequence[Array], points: Sequence[Array]
    ) -> None:
        self._size, self._points = keypoint_model.size, points
        self.matrices = [CropBox.around(one).matrix(self._size) for one in points]
        self.images = np.stack(
            [crops.warp(*pair, self._size) for pair in zip(frames, self.matrices, strict=True)]
        )
        self.maps = keypoint_model.heatmaps(self.images)
        learnt = keypoint_model.card.pooling
        self._weights = np.array(learnt, np.float32) if learnt else default_weights()

    def pooled(self, middle: int, hidden: Array | None) -> Array:
        """Return one frame's points, with its neighbours' help if the network gives heat-maps."""
        own, matrix = self._points[middle], self.matrices[middle]
        if self.maps is None or len(self.maps) == 1:
            return own
        merged = merge(window(self.images, self.maps, middle), self._weights)
        shift = _mean_points(merged) * self._size - 0.5 - crops.transform(matrix, own)
        if hidden is not None:
            # Flow fails on a quick turn or smile, so a point in plain sight moves only a little.
            length = np.linalg.norm(shift, axis=1).clip(1e-9)
            shift *= np.where(hidden, 1, np.minimum(1, _NUDGE * self._size / length))[:, None]
        return np.asarray(own + shift @ crops.invert(matrix)[:, :2].T)
