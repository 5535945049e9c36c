"""Keypoints and the star-net drawn into a photo, in the paper's colours."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from dfi.keypoints import points as scheme
from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import COUNT, NOSE, Array

COLOURS = [*["#00ffff"] * 10, "#ffff00", *["#00ff00"] * 3]
_WHITE = (255, 255, 255)
_MIN_SIDE = 600
_LABEL_WIDTH = 18  # characters, which is about a face's width


@dataclass(frozen=True, eq=False)
class Picture:
    """The pixels on which faces are drawn. They may be a reduced copy of the photo."""

    pixels: Array
    scale: float = 1  # from the faces' coordinates to these pixels


@dataclass(frozen=True)
class Mark:
    """One face to draw, with a label to put under it."""

    picture: Picture
    points: Array
    hidden: Array | None
    label: str = ""


def draw(marks: Sequence[Mark], blank: Picture | None = None) -> Image.Image:
    """Draw faces on their pictures, one below the other. With no faces, return `blank` as it is."""
    by_picture: dict[Picture, list[Mark]] = defaultdict(list)
    for mark in marks:
        by_picture[mark.picture].append(mark)
    if not by_picture and blank:
        by_picture[blank] = []
    drawn = [np.asarray(_labelled(picture, own)) for picture, own in by_picture.items()]
    return Image.fromarray(np.vstack(drawn))


def _labelled(picture: Picture, marks: Sequence[Mark]) -> Image.Image:
    placed = [_scaled(mark.points, picture.scale) for mark in marks]
    flags = [np.zeros(COUNT, bool) if mark.hidden is None else mark.hidden for mark in marks]
    image = Image.fromarray(overlay(picture.pixels, zip(placed, flags, strict=True)))
    pen = ImageDraw.Draw(image)
    for mark, points in zip(marks, placed, strict=True):
        box = CropBox.around(_scaled(points, _enlargement(picture.pixels)))
        _write_below(pen, box, mark.label, image.size)
    return image


def _write_below(pen: ImageDraw.ImageDraw, box: CropBox, label: str, size: tuple[int, int]) -> None:
    """Write a label under a face, moved as far as is needed to stay in the picture."""
    width, height = size
    text = textwrap.fill(label, _LABEL_WIDTH, max_lines=3, placeholder="...")
    font = ImageFont.load_default(max(14, round(box.side / 9), round(width / 50)))
    _, _, across, down = pen.textbbox((0, 0), text, font, stroke_width=2)
    left = max(2, min(box.x - across / 2, width - across - 2))
    top = min(box.y + box.side / 2, height - down - 4)
    pen.text((left, top), text, "white", font, align="center", stroke_width=2, stroke_fill="black")


def overlay(pixels: Array, faces: Iterable[tuple[Array, Array]]) -> Array:
    """Draw faces, each given as points and hidden flags, on a copy. A small photo is enlarged."""
    scale = _enlargement(pixels)
    canvas = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    for points, hidden in faces:
        _draw_face(canvas, _scaled(points, scale), hidden)
    return canvas


def _draw_face(canvas: Array, points: Array, hidden: Array) -> None:
    """Draw the rays from the nose, then a dot for a visible point and a ring for a hidden one."""
    radius = max(2, round(CropBox.around(points).side / 120))
    spots = np.nan_to_num(points).round().astype(int).tolist()
    present = np.flatnonzero(scheme.present(points))
    if NOSE in present:
        for point in present:
            cv2.line(canvas, spots[NOSE], spots[point], _WHITE, max(1, radius // 4), cv2.LINE_AA)
    for point in present:
        colour = tuple(bytes.fromhex(COLOURS[point][1:]))
        thickness = max(1, radius // 3) if hidden[point] else cv2.FILLED
        cv2.circle(canvas, spots[point], radius, colour, thickness, cv2.LINE_AA)


def _enlargement(pixels: Array) -> float:
    return max(1.0, _MIN_SIDE / int(max(pixels.shape)))


def _scaled(points: Array, scale: float) -> Array:
    return np.asarray((points + 0.5) * scale - 0.5)
