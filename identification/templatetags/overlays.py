"""Photos with their keypoints and star-nets, as inline SVG."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from django import template

from dfi.keypoints import points as scheme
from dfi.keypoints.crops import CropBox
from dfi.keypoints.drawing import COLOURS
from dfi.keypoints.points import NAMES, NOSE
from identification.models import WithKeypoints

register = template.Library()


@dataclass(frozen=True)
class SvgPoint:
    """One keypoint as it is drawn. Numbers are text here, so that no locale reformats them."""

    x: str
    y: str
    colour: str
    hidden: bool
    title: str


@dataclass(frozen=True)
class SvgLabel:
    """The number that tells one face from the others, and links to its result."""

    number: int
    face: int
    x: str
    y: str
    radius: str
    size: str


@dataclass(frozen=True)
class SvgStarNet:
    """One face's keypoints, and the path of the rays from its nose."""

    points: list[SvgPoint]
    radius: str
    rays: str


def _star_net(face: WithKeypoints) -> SvgStarNet:
    coordinates = face.point_array + 0.5  # SVG counts from the pixel's corner
    hidden = face.hidden_array
    points = {}
    for index in np.flatnonzero(scheme.present(coordinates)).tolist():
        x, y = coordinates[index]
        title = f"P{index + 1} {NAMES[index]}" + (", hidden" if hidden[index] else "")
        points[index] = SvgPoint(f"{x:.2f}", f"{y:.2f}", COLOURS[index], hidden[index], title)

    rays = ""
    if nose := points.get(NOSE):
        rays = "".join(f"M{nose.x} {nose.y}L{point.x} {point.y}" for point in points.values())

    radius = CropBox.around(coordinates).side / 130  # smaller than a pupil
    return SvgStarNet(list(points.values()), f"{radius:.2f}", rays)


def _label(image: Any, face: WithKeypoints, number: int) -> SvgLabel:
    """Put a number above a face, in a size that suits the whole image and stays inside it."""
    radius = max(image.width, image.height) / 32
    box = CropBox.around(face.point_array)
    x = min(max(box.x, radius), image.width - radius)
    y = max(box.y - 0.4 * box.side - radius, radius)
    return SvgLabel(number, face.pk, f"{x:.1f}", f"{y:.1f}", f"{radius:.1f}", f"{1.3 * radius:.1f}")


def _inside(start: float, side: float, length: int) -> float:
    """Move one axis of a square into the image, if it fits."""
    return min(max(start, 0), length - side) if side <= length else start


@register.inclusion_tag("identification/overlay.html")
def close_up(
    image: Any,
    face: WithKeypoints,
    label: str = "",
    net: bool = True,
    truth: WithKeypoints | None = None,
) -> dict[str, Any]:
    """Draw a square around one face. `image` has an `image_url`, a `width` and a `height`."""
    framed = truth or face
    if not framed.points:
        return whole(image, [], label)
    box = CropBox.around(framed.point_array)
    side = 1.25 * box.side
    left = _inside(box.x - side / 2, side, image.width)
    top = _inside(box.y - 0.56 * side, side, image.height)
    return {
        "image": image,
        "view": f"{left:.1f} {top:.1f} {side:.1f} {side:.1f}",
        "label": label,
        "nets": [_star_net(face)] if net and face.points else [],
        "truth": _star_net(truth) if truth else None,
    }


@register.inclusion_tag("identification/overlay.html")
def whole(image: Any, faces: Iterable[WithKeypoints], label: str = "") -> dict[str, Any]:
    """Draw a whole image with its faces, which are numbered if there are several."""
    faces = list(faces)
    numbers = [_label(image, face, number) for number, face in enumerate(faces, 1)]
    return {
        "image": image,
        "view": f"0 0 {image.width} {image.height}",
        "label": label,
        "nets": [_star_net(face) for face in faces],
        "numbers": numbers if len(faces) > 1 else [],
    }
