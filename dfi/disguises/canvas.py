"""A photo to draw on, in the coordinates of the head that it shows."""

from typing import Any

import cv2
import numpy as np

from dfi.keypoints import crops
from dfi.keypoints import points as scheme
from dfi.keypoints.points import Array

_SUBPIXEL_BITS = 4


def rounded(outline: Array, passes: int = 2) -> Array:
    """Cut the corners of a closed outline, by Chaikin's scheme."""
    for _ in range(passes):
        ahead = np.roll(outline, -1, axis=0)
        pairs = np.stack([0.75 * outline + 0.25 * ahead, 0.25 * outline + 0.75 * ahead], axis=1)
        outline = pairs.reshape(-1, outline.shape[1])
    return outline


def hull(points: Array) -> Array:
    """Return the convex outline of some points."""
    return np.asarray(cv2.convexHull(points.astype(np.float32)))[:, 0]


class Canvas:
    """Draws around one head, and keeps track of what has been covered."""

    def __init__(
        self, pixels: Array, points: Array, rng: np.random.Generator, jaw: Array | None
    ) -> None:
        self.rng = rng
        self._photo = pixels
        points = scheme.completed(points)
        camera = scheme.head_camera(points)
        self.unit = float(np.linalg.norm(camera[0, :3]))
        # Only the head's surroundings are drawn on, so a large photo costs no more than its face.
        middle = points.mean(axis=0)
        corner = np.array(pixels.shape[1::-1])
        start = np.clip(middle - 3 * self.unit, 0, corner - 1).astype(int)
        stop = np.clip(middle + 3 * self.unit, start + 1, corner).astype(int)
        self._window = np.s_[start[1] : stop[1], start[0] : stop[0]]
        self.pixels = pixels[self._window].astype(np.float32)
        self.shape = self.pixels.shape[:2]
        self.points = points - start
        camera[:, 3] -= start
        self._camera = camera
        self.jaw = self._average_jaw() if jaw is None else jaw - start
        self._cover = np.zeros(self.shape, np.float32)
        self.light = float(np.clip(self._at_points(self.pixels).mean() / 115, 0.35, 1.1))

    def _average_jaw(self) -> Array:
        angle = np.linspace(0, np.pi, 17)
        drop = np.sin(angle)
        return self.project(
            np.column_stack([-0.79 * np.cos(angle), 0.03 + 1.22 * drop, 0.72 * drop**4 - 0.7])
        )

    def _at_points(self, layer: Array) -> Array:
        x, y = np.clip(self.points.round().astype(int), 0, np.array(self.shape[::-1]) - 1).T
        return np.asarray(layer[y, x])

    def project(self, head_points: Any) -> Array:
        """Return the pixels of points given in the frame of `points.HEAD`."""
        return crops.transform(self._camera, np.asarray(head_points, dtype=float))

    def offset(self, head_vectors: Any) -> Array:
        """Return the pixel offsets of directions given in the frame of `points.HEAD`."""
        return np.asarray(np.asarray(head_vectors, dtype=float) @ self._camera[:, :3].T)

    def facing(self, side: int) -> float:
        """Measure how far the head's left (-1) or right (1) side faces the camera, from -1 to 1."""
        return float(side * np.cross(self._camera[0, :3], self._camera[1, :3])[0] / self.unit**2)

    def fill(self, *outlines: Array) -> Array:
        """Return the opacity, from 0 to 1, of the filled outlines."""
        layer = np.zeros(self.shape, np.uint8)
        for outline in outlines:
            cv2.fillPoly(layer, [_fixed(outline)], (255,), cv2.LINE_AA, _SUBPIXEL_BITS)
        return layer * np.float32(1 / 255)

    def stroke(self, lines: list[Array], width: float) -> Array:
        """Return the opacity, from 0 to 1, of the lines. `width` is in eye spans."""
        layer = np.zeros(self.shape, np.uint8)
        thickness = max(1, round(width * self.unit))
        fixed = [_fixed(line) for line in lines]
        cv2.polylines(layer, fixed, False, (255,), thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        return layer * np.float32(1 / 255)

    def blur(self, layer: Array, sigma: float) -> Array:
        """Soften a layer by about `sigma` eye spans."""
        box = 2 * round(1.7 * sigma * self.unit) + 1
        return np.asarray(cv2.blur(layer, (box, box)))

    def noise(self, across: float, down: float | None = None) -> Array:
        """Make smooth noise of about unit variance, with features of this size in eye spans."""
        height, width = self.shape
        rows = int(height / max(1.0, (down or across) * self.unit)) + 2
        columns = int(width / max(1.0, across * self.unit)) + 2
        grid = self.rng.standard_normal((rows, columns), dtype=np.float32)
        return np.asarray(cv2.resize(grid, (width, height), interpolation=cv2.INTER_CUBIC))

    def ramp(self, angle: float) -> Array:
        """Return each pixel's eye spans from the nose along a direction; 0 is down the face."""
        dx, dy = self.offset([np.sin(angle), np.cos(angle), 0]) / self.unit**2
        x = (np.arange(self.shape[1]) - self.points[scheme.NOSE, 0]) * dx
        y = (np.arange(self.shape[0]) - self.points[scheme.NOSE, 1]) * dy
        return np.asarray(y.astype(np.float32)[:, None] + x.astype(np.float32))

    def shade(self, opacity: Array, depth: float) -> None:
        """Darken the photo under a layer."""
        self.pixels *= cv2.merge([1 - np.float32(depth) * opacity] * 3)

    def tint(self, opacity: Array, passed: Array) -> None:
        """Cover with coloured glass that passes this share (height, width, 3) of the light."""
        self.pixels *= 1 - opacity[..., None] * (1 - passed)
        self._cover += (1 - self._cover) * opacity

    def paint(self, opacity: Array, colour: Array) -> None:
        """Lay on a colour (3,) or a texture (height, width, 3), lit like the face."""
        opacity = opacity.astype(np.float32)
        lit = (colour * self.light).astype(np.float32)
        self.pixels += (lit - self.pixels) * cv2.merge([opacity] * 3)
        self._cover += (1 - self._cover) * opacity

    def result(self) -> tuple[Array, Array]:
        """Return the photo as drawn on, and which of the 14 points are covered."""
        photo = self._photo.copy()
        photo[self._window] = self.pixels.clip(0, 255)
        return photo, self._at_points(self._cover) > 0.5


def _fixed(points: Array) -> Array:
    return np.asarray(points * 2**_SUBPIXEL_BITS).round().astype(np.int32)
