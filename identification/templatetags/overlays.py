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
    """The number that tells one face from the others."""

    number: int
    x: str
    y: str
    size: str


@dataclass(frozen=True)
class SvgStarNet:
    """One face's keypoints, and the path of the rays from its nose."""

    points: list[SvgPoint]
    radius: str
    rays: str
    label: SvgLabel | None


def _star_net(face: WithKeypoints, number: int | None = None) -> SvgStarNet:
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

    box = CropBox.around(coordinates)
    label = None
    if number:
        above_the_brows = box.y - 0.36 * box.side
        label = SvgLabel(number, f"{box.x:.1f}", f"{above_the_brows:.1f}", f"{box.side / 3.5:.1f}")
    return SvgStarNet(list(points.values()), f"{box.side / 62:.2f}", rays, label)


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
    left = box.x - side / 2
    top = box.y - 0.56 * side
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
    several = len(faces) > 1
    nets = [_star_net(face, number if several else None) for number, face in enumerate(faces, 1)]
    return {
        "image": image,
        "view": f"0 0 {image.width} {image.height}",
        "label": label,
        "nets": nets,
    }
