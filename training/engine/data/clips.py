"""Short clips composed from annotated stills, with an object passing before the face."""

from dataclasses import dataclass

import cv2
import numpy as np

from dfi import disguises
from dfi.disguises import materials
from dfi.disguises.canvas import Canvas
from dfi.keypoints import crops
from dfi.keypoints.cards import POOLED_FRAMES
from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import Array
from training.engine.data.samples import Sample

SIDE = 240
MARGIN = 1.6  # a frame's side over that of the face's crop
_DISGUISED = 0.3  # the share of clips


@dataclass(frozen=True)
class ComposedClip:
    """A clip whose true points are known in every frame."""

    frames: list[Array]
    points: list[Array]
    covered: Array  # (14,) which points the passing object hides in the middle frame


@dataclass(frozen=True)
class _PassingObject:
    """An ellipse that moves in a straight line. Time is in frames from the middle one."""

    heading: float
    velocity: Array
    centre: Array
    radii: Array

    @classmethod
    def random(cls, rng: np.random.Generator) -> "_PassingObject":
        """Draw an object that crosses near the frame's middle."""
        heading = rng.uniform(0, 2 * np.pi)
        direction = np.array([np.cos(heading), np.sin(heading)])
        velocity = direction * rng.uniform(0.08, 0.2) * SIDE
        centre = rng.normal(0.5, 0.07, 2) * SIDE
        radii = rng.uniform(0.1, 0.22, 2) * SIDE
        return cls(heading, velocity, centre, radii)

    def mask(self, time: int) -> Array:
        """Flag the pixels that it covers."""
        mask = np.zeros((SIDE, SIDE), np.uint8)
        centre = self.centre + self.velocity * time
        degrees = 57 * self.heading
        cv2.ellipse(mask, (centre.tolist(), (2 * self.radii).tolist(), degrees), (1,), -1)
        return mask > 0

    def drawn_over(self, frame: Array, texture: Array, time: int) -> Array:
        """Paint it onto a frame, with a texture that moves along with it."""
        x, y = (self.velocity * time).astype(int)
        carried = np.roll(texture, (y, x), axis=(0, 1))
        return np.where(self.mask(time)[..., None], carried, frame)


def compose(sample: Sample, rng: np.random.Generator, length: int = POOLED_FRAMES) -> ComposedClip:
    """Make a clip in which the head drifts, tilts and nears, under a noisy camera."""
    pixels = sample.read()
    start = CropBox.around(sample.points)
    if rng.random() < _DISGUISED:
        disguise = rng.choice(disguises.ALL)
        pixels, _ = disguises.wear(pixels, sample.points, disguise, rng, sample.jaw)
    speed = rng.normal(0, [0.015, 0.015, 0.01, 0.02])
    passing = _PassingObject.random(rng)
    middle = length // 2
    frames, points = [], []
    texture = None
    for time in range(-middle, length - middle):
        dx, dy, zoom, turn = speed * time + rng.normal(0, 0.004, 4)
        side = MARGIN * start.side * np.exp(zoom)
        view = CropBox(start.x + dx * start.side, start.y + dy * start.side, side, turn)
        matrix = view.matrix(SIDE)
        frame = crops.warp(pixels, matrix, SIDE)
        moved = crops.transform(matrix, sample.points)
        if texture is None:
            cloth = materials.cloth(Canvas(frame, moved, rng, None), folds=0.1)
            texture = cv2.resize(cloth, (SIDE, SIDE))
        noisy = passing.drawn_over(frame, texture, time) + rng.normal(0, 4, frame.shape)
        frames.append(noisy.clip(0, 255).astype(np.uint8))
        points.append(moved)
    columns, rows = np.nan_to_num(points[middle]).round().astype(int).clip(0, SIDE - 1).T
    return ComposedClip(frames, points, covered=passing.mask(0)[rows, columns])
