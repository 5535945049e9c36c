"""Photos with their keypoints and star-nets, as inline SVG."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from django import template

from dfi.keypoints import points as scheme
from dfi.keypoints.crops import CropBox
from dfi.keypoints.drawing import COLOURS
from dfi.keypoints.points import NAMES, NOSE
from identification.models import WithKeypoints

register = template.Library()


def _net(row: WithKeypoints, number: int | None = None) -> dict[str, Any]:
    points, hidden = row.point_array + 0.5, row.hidden_array  # SVG counts from the pixel's corner
    frame, known = CropBox.around(points), np.flatnonzero(scheme.present(points))
    spots = [f"{x:.2f} {y:.2f}" for x, y in points]
    return {
        "rays": "".join(f"M{spots[NOSE]}L{spots[point]}" for point in known)
        if NOSE in known
        else "",
        "radius": f"{frame.side / 62:.2f}",
        "points": [
            {
                "at": spots[n].split(),
                "colour": COLOURS[n],
                "hidden": hidden[n],
                "name": f"P{n + 1} {NAMES[n]}",
            }
            for n in known
        ],
        "number": number,
        "label": [
            f"{value:.1f}" for value in (frame.x, frame.y - 0.36 * frame.side, frame.side / 3.5)
        ],
    }


@register.inclusion_tag("identification/overlay.html")
def close_up(
    image: Any,
    face: WithKeypoints,
    label: str = "",
    net: bool = True,
    truth: WithKeypoints | None = None,
) -> dict[str, Any]:
    """A square around one face. `image` has an `image_url`, a `width` and a `height`."""
    shown = truth or face
    if not shown.points:
        return whole(image, [], label)
    frame = CropBox.around(shown.point_array)
    side = 1.25 * frame.side
    view = f"{frame.x - side / 2:.1f} {frame.y - 0.56 * side:.1f} {side:.1f} {side:.1f}"
    nets = [_net(face)] if net and face.points else []
    return {
        "image": image,
        "view": view,
        "label": label,
        "nets": nets,
        "truth": truth and _net(truth),
    }


@register.inclusion_tag("identification/overlay.html")
def whole(image: Any, faces: Iterable[WithKeypoints], label: str = "") -> dict[str, Any]:
    faces = list(faces)
    nets = [_net(face, number if len(faces) > 1 else None) for number, face in enumerate(faces, 1)]
    return {
        "image": image,
        "view": f"0 0 {image.width} {image.height}",
        "label": label,
        "nets": nets,
    }
