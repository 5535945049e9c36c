"""The paper's star-net: the angles of 13 rays from the nose."""

import numpy as np

from dfi.keypoints import points as scheme
from dfi.keypoints.points import Array

RAYS = [point for point in range(scheme.COUNT) if point != scheme.NOSE]


def angles(points: Array, *, remove_roll: bool = True) -> Array:
    """Radians (..., 13) for points (..., 14, 2)."""
    rays = points[..., RAYS, :] - points[..., [scheme.NOSE], :]
    turned = scheme.roll(points)[..., None] if remove_roll else 0
    return wrap(np.arctan2(rays[..., 1], rays[..., 0]) - turned)


def wrap(angle: Array) -> Array:
    """The same direction, within half a turn of zero."""
    return np.asarray((angle + np.pi) % (2 * np.pi) - np.pi)


def differences(a: Array, b: Array) -> Array:
    return np.abs(wrap(a - b))


def tau(a: Array, b: Array) -> Array:
    """The paper's equation 3: the sum of the absolute differences of the angles."""
    return np.asarray(differences(a, b).sum(axis=-1))
