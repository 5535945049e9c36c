"""Random views of a face: where it sits in the crop, and how it was lit and photographed."""

from dataclasses import replace

import cv2
import numpy as np

from dfi.keypoints import crops
from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import Array

Rng = np.random.Generator


def jittered(frame: CropBox, rng: Rng, rough: float) -> CropBox:
    """Move a box at random: at 0.45 about as much as YuNet errs, at 1 as a poor detector does."""
    dx, dy = rng.normal(0, 0.06 * rough, 2) * frame.side
    side = frame.side * np.exp(rng.normal(0, 0.14 * rough))
    return CropBox(frame.x + dx, frame.y + dy, side, frame.angle + rng.normal(0, 0.28 * rough))


def as_in_the_paper(frame: CropBox, rng: Rng) -> CropBox:
    """Take a random 248 of 256 pixels, turned by up to 40 degrees."""
    dx, dy = rng.uniform(-4, 4, 2) / 256 * frame.side
    angle = frame.angle + np.radians(rng.uniform(-40, 40))
    return CropBox(frame.x + dx, frame.y + dy, frame.side * 248 / 256, angle)


def reshaped(
    pixels: Array, points: Array, matrix: Array, size: int, rng: Rng
) -> tuple[Array, Array]:
    """Cut out a crop, stretched a little and with its middle pushed aside as if the head turned."""
    stretch = np.eye(2) + rng.normal(0, [[0.06, 0.03], [0.03, 0.04]])
    middle = np.full(2, (size - 1) / 2)
    matrix = np.column_stack([stretch @ matrix[:, :2], stretch @ (matrix[:, 2] - middle) + middle])
    push = rng.normal(0, [0.055, 0.03]).clip(-0.13, 0.13) * size

    def bump(distance: Array) -> Array:
        return np.asarray(np.exp(-0.5 * (distance / (np.array([0.2, 0.4]) * size)) ** 2))

    steps = np.arange(size, dtype=np.float32)
    across, down = bump(steps[:, None] - middle).T.astype(np.float32)
    field = np.outer(down, across)
    grid = cv2.merge([steps - float(push[0]) * field, steps[:, None] - float(push[1]) * field])
    source = cv2.transform(grid, crops.invert(matrix))
    flat = moved = crops.transform(matrix, points)
    for _ in range(8):  # the map runs from crop to photo; iterate to take the points the other way
        moved = flat + push * bump(moved - middle).prod(axis=1, keepdims=True)
    return cv2.remap(pixels, source[..., 0], source[..., 1], cv2.INTER_LINEAR), moved


def with_neighbour(
    crop: Array, points: Array, other_photo: Array, other_points: Array, rng: Rng
) -> Array:
    """Put another person cheek to cheek with a face, so that a network learns not to mix them."""
    size = len(crop)
    own, other = CropBox.around(points), CropBox.around(other_points)
    side = other.side * size / own.side * np.exp(rng.normal(0, 0.15))
    matrix = replace(other, side=side, angle=rng.normal(0, 0.25)).matrix(size)

    # Places are measured outwards from the face, which is to its left or to its right.
    outwards = rng.choice([-1, 1])
    seam = np.nanmax(outwards * points[:, 0]) + rng.uniform(0.01, 0.08) * own.side
    innermost = np.nanmin(outwards * crops.transform(matrix, other_points)[:, 0])
    across = outwards * (seam - innermost + rng.uniform(-0.1, 0.04) * own.side)
    down = own.y - size / 2 + rng.normal(0, 0.1) * own.side
    matrix[:, 2] += [across, down]
    neighbour = crops.warp(other_photo, matrix, size, extend=True)

    y, x = np.ogrid[:size, :size]
    cheek = seam - rng.uniform(0, 0.3) * (y - own.y) ** 2 / own.side
    share = ((outwards * x - cheek) / rng.uniform(1, 5)).clip(0, 1).astype(np.float32)
    return np.asarray(cv2.blendLinear(neighbour, crop, share, 1 - share))


def relit(pixels: Array, rng: Rng) -> Array:
    """Change the exposure, the white balance and the direction of the light."""
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.25))
    gain = np.exp(rng.normal(0, 0.15) + rng.normal(0, 0.06, 3))
    table = (255 * (levels * gain + rng.normal(0, 0.04))).clip(0, 255).astype(np.uint8)
    pixels = cv2.LUT(pixels, table[None])
    if rng.random() < 0.4:
        coarse = np.exp(rng.normal(-0.05, 0.3, (3, 3))).astype(np.float32)
        field = cv2.resize(coarse, pixels.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        pixels = cv2.multiply(pixels, cv2.merge([field] * 3), dtype=cv2.CV_8U)
    return pixels


def degraded(pixels: Array, rng: Rng) -> Array:
    """Imitate a worse camera: grey, far away, noisy or compressed."""
    size = len(pixels)
    if rng.random() < 0.2:
        pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    small = round(size * 2 ** rng.uniform(-2.3, -0.3)) if rng.random() < 0.3 else size
    pixels = cv2.resize(pixels, (small, small), interpolation=cv2.INTER_AREA)
    if rng.random() < 0.2:
        noise = rng.standard_normal(pixels.shape, dtype=np.float32) * rng.uniform(2, 9)
        pixels = cv2.add(pixels, noise, dtype=cv2.CV_8U)
    if rng.random() < 0.25:
        jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(30, 90))])
        pixels = np.asarray(cv2.imdecode(jpeg[1], cv2.IMREAD_COLOR))
    return np.asarray(cv2.resize(pixels, (size, size), interpolation=cv2.INTER_LINEAR))
