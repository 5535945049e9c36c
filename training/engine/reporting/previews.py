"""Pictures of what a network makes of a face while it trains."""

import cv2
import numpy as np

from dfi.keypoints import drawing
from dfi.keypoints.networks.base import Output
from dfi.keypoints.points import COUNT, Array
from dfi.media import images

_SIDE = 256


def draw(crop: Array, output: Output) -> bytes:
    """Make a JPEG of one face: its points on the left, and any heat-maps on the right."""
    enlarged = cv2.resize(crop, (_SIDE, _SIDE), interpolation=cv2.INTER_CUBIC)
    panels = [_with_points(enlarged, output)]
    if output.heatmaps is not None:
        panels.append(_with_heatmaps(enlarged, output.heatmaps[0].cpu().numpy()))
    return images.to_jpeg(np.hstack(panels), quality=88)


def _with_points(crop: Array, output: Output) -> Array:
    hidden = np.zeros(COUNT, bool)
    if output.hidden is not None:
        hidden = output.hidden[0].cpu().numpy() > 0
    fractions = np.nan_to_num(output.points[0].cpu().numpy()).clip(-1, 2)
    overlay = drawing.overlay(crop, [(fractions * _SIDE - 0.5, hidden)])
    return cv2.resize(overlay, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)


def _with_heatmaps(crop: Array, heatmaps: Array) -> Array:
    peaks = heatmaps.max(axis=(1, 2), keepdims=True).clip(1e-9)
    heat = (heatmaps / peaks).max(axis=0)
    levels = cv2.resize((255 * heat).astype(np.uint8), (_SIDE, _SIDE))
    glow = cv2.applyColorMap(levels, cv2.COLORMAP_INFERNO)[..., ::-1]  # from BGR to RGB
    return cv2.addWeighted(crop, 0.3, glow, 0.9, 0)
