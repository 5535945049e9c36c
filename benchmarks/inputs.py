"""What every benchmark starts from."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from dfi import Options, Pipeline
from dfi.keypoints import cards
from dfi.keypoints.points import Array
from dfi.runtime import hub


def zoo_models() -> hub.Models:
    """Find YuNet and SFace, for the peer."""
    return hub.find(Options.from_environment().model_dir, download=True)


def pipeline(device: str = "cpu", keypoint_model: Path = cards.SHIPPED) -> Pipeline:
    """Load DFI with the same two models."""
    options = replace(
        Options.from_environment(), keypoint_model=keypoint_model, recogniser=None, device=device
    )
    loaded = Pipeline(options)
    loaded.require_recogniser()
    loaded.warm()
    return loaded


def small_portraits(data: Path, count: int = 150) -> list[Path]:
    """List some of LFW's photos, which are 250 pixels across."""
    return sorted(data.glob("lfw/people/*/*_0002.jpg"))[:count]


def twelve_megapixels(pixels: Array) -> Array:
    """Enlarge a photo to a phone's size, and give it a sensor's grain."""
    grain = np.random.default_rng(0).integers(0, 9, (3000, 4000, 1), np.uint8).repeat(3, axis=2)
    return np.asarray(cv2.add(cv2.resize(pixels, (4000, 3000)), grain))
