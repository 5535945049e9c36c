"""The paper's star-net: the angles of 13 rays from the nose."""

import numpy as np

from dfi.keypoints import points as scheme
from dfi.keypoints.points import Array

RAYS = [point for point in range(scheme.COUNT) if point != scheme.NOSE]


def angles(points: Array, *, remove_roll: bool = True) -> Array:
    """Return the rays' angles (..., 13) in radians, for points (..., 14, 2)."""
    rays = points[..., RAYS, :] - points[..., [scheme.NOSE], :]
    turned = scheme.roll(points)[..., None] if remove_roll else 0
    return wrap(np.arctan2(rays[..., 1], rays[..., 0]) - turned)


def wrap(angle: Array) -> Array:
    """Express the same direction within half a turn of zero."""
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)


def differences(a: Array, b: Array) -> Array:
    """Return the absolute difference of each pair of angles."""
    return np.abs(wrap(a - b))


def tau(a: Array, b: Array) -> Array:
    """Sum the absolute differences of the angles: the paper's equation 3."""
    return np.asarray(differences(a, b).sum(axis=-1))
