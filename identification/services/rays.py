"""A candidate's tau, ray by ray."""

from dataclasses import dataclass

import numpy as np

from dfi.keypoints.points import NAMES
from dfi.matching import starnet
from identification.models import StoredCandidate


@dataclass(frozen=True)
class Ray:
    number: int
    name: str
    probe: float  # degrees from the line through the eyes, clockwise
    enrolled: float
    difference: float
    share: float  # of tau, in percent
    hidden: bool


def explain(candidate: StoredCandidate) -> list[Ray]:
    probe, enrolled = (starnet.angles(row.point_array) for row in (candidate.face, candidate))
    gaps = starnet.differences(probe, enrolled)
    hidden = candidate.face.hidden_array | candidate.hidden_array
    degrees, shares = (
        np.degrees([probe, enrolled, gaps]).T.tolist(),
        100 * gaps / max(gaps.sum(), 1e-12),
    )
    return [
        Ray(point + 1, NAMES[point].replace("_", " "), a, b, gap, float(share), bool(hidden[point]))
        for point, (a, b, gap), share in zip(starnet.RAYS, degrees, shares, strict=True)
    ]
