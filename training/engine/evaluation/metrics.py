"""Keypoint errors, as plain functions of points."""

import numpy as np

from dfi.keypoints import points as scheme
from dfi.keypoints.points import Array


def errors(found: Array, truth: Array) -> Array:
    """Return the (N, 14) distances in pixels of a face whose outer eye corners are 100 apart.

    That is also percent of the eye span, so their mean is the NME. NaN marks an absent point.
    """
    spans = np.array([scheme.eye_span(scheme.completed(face)) for face in truth])
    return np.asarray(100 * np.linalg.norm(found - truth, axis=-1) / spans[:, None])


def nme(distances: Array) -> float | None:
    """Return the normalised mean error of the points that were both labelled and found."""
    known = distances[np.isfinite(distances)]
    return float(known.mean()) if known.size else None


def accuracy(distances: Array, d: float) -> float | None:
    """Return the percentage of labelled points found within d. A missed face's count as wrong."""
    known = distances[~np.isnan(distances)]
    return float(100 * (known <= d).mean()) if known.size else None
