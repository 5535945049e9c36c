"""Colours and textures of cloth and hair."""

import cv2
import numpy as np

from dfi.disguises.canvas import Canvas
from dfi.keypoints.points import Array

_HAIR = np.array([[22, 19, 18], [58, 40, 28], [105, 66, 38], [170, 135, 85], [195, 192, 188]])


def colour(rng: np.random.Generator) -> Array:
    """Pick a colour. Black, white and surgical blue are as common as on the street."""
    kind = rng.random()
    if kind < 0.25:
        base = np.full(3, rng.uniform(8, 55))
    elif kind < 0.45:
        base = np.full(3, rng.uniform(190, 250))
    elif kind < 0.55:
        base = np.array([150, 195, 225]) * rng.uniform(0.8, 1.12)
    else:
        base = rng.uniform(0, 255, 3) * rng.uniform(0.4, 1)
    return np.asarray(base + rng.normal(0, 5, 3)).clip(0, 255).astype(np.float32)


def _pattern(canvas: Canvas) -> Array:
    """Mark where a second colour is printed: stripes, checks, dots or blotches."""
    rng = canvas.rng
    kind = rng.integers(5)
    if kind >= 3:
        return np.asarray(canvas.noise(rng.uniform(0.04, 0.3)) > rng.uniform(0, 1.2), np.float32)
    angle, frequency = rng.uniform(0, np.pi), rng.uniform(12, 60)
    along = np.sin(canvas.ramp(angle) * frequency + rng.uniform(0, 7))
    if kind == 0:
        return np.asarray(along > 0, np.float32)
    across = np.sin(canvas.ramp(angle + np.pi / 2) * frequency + rng.uniform(0, 7))
    if kind == 1:
        return np.asarray((along > 0.2) * 0.5 + (across > 0.2) * 0.5, np.float32)
    return np.asarray(along + across > 1.1, np.float32)


def cloth(canvas: Canvas, *, folds: float) -> Array:
    """Make the texture of a plain or printed cloth."""
    rng = canvas.rng
    texture = np.tile(colour(rng), (*canvas.shape, 1))
    for _ in range(rng.choice(3, p=[0.55, 0.25, 0.2])):
        texture += (colour(rng) - texture) * cv2.merge([_pattern(canvas)] * 3)
    relief = rng.uniform(0.02, 0.14) * canvas.noise(0.6)
    relief += rng.uniform(0, folds) * canvas.noise(0.9, rng.uniform(0.05, 0.16))
    relief += rng.uniform(0, 0.04) * canvas.noise(0.02)
    return np.asarray(texture + (texture + 30) * cv2.merge([relief] * 3))


def hair(canvas: Canvas) -> Array:
    """Make the texture of hair in a natural colour."""
    rng = canvas.rng
    base = _HAIR[rng.choice(5, p=[0.35, 0.25, 0.15, 0.1, 0.15])] * rng.uniform(0.75, 1.2)
    strands = 0.2 * canvas.noise(0.015, rng.uniform(0.03, 0.2)) + 0.12 * canvas.noise(0.3)
    return np.asarray(base + (0.7 * base + 25) * strands[..., None], np.float32)
