"""Synthetic disguises, drawn from a face's keypoints: the paper's ten and the face mask."""

import numpy as np

from dfi.disguises import items
from dfi.disguises.canvas import Canvas
from dfi.keypoints.points import Array

PAPER = (
    "sunglasses",
    "cap",
    "scarf",
    "beard",
    "sunglasses+cap",
    "sunglasses+scarf",
    "sunglasses+beard",
    "cap+scarf",
    "cap+beard",
    "sunglasses+cap+scarf",
)
ALL = (*PAPER, "mask")

# In the order in which they lie on a face.
_ITEMS = {
    "beard": items.beard,
    "mask": items.mask,
    "scarf": items.scarf,
    "sunglasses": items.sunglasses,
    "tinted glasses": items.tinted_glasses,
    "spectacles": items.spectacles,
    "cap": items.cap,
    "object": items.passing_object,
}


def wear(
    pixels: Array, points: Array, disguise: str, rng: np.random.Generator, jaw: Array | None = None
) -> tuple[Array, Array]:
    """Draw a disguise on a copy of a photo. Return it, and which of the 14 points are hidden.

    `jaw` is iBUG's 17-point outline; without it the outline of an average head is used.
    """
    canvas = Canvas(pixels, points, rng, jaw)
    for name in sorted(disguise.split("+"), key=list(_ITEMS).index):
        _ITEMS[name](canvas)
    return canvas.result()
