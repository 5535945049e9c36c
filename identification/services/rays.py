"""A candidate's tau, ray by ray."""

import math
from dataclasses import dataclass

from dfi.keypoints.points import NAMES
from dfi.matching import starnet
from identification.models import StoredCandidate


@dataclass(frozen=True)
class Ray:
    """The line from the nose to one keypoint, in the probe and in the enrolled photo."""

    number: int
    name: str
    probe: float  # degrees from the line through the eyes, clockwise
    enrolled: float
    difference: float
    share: float  # of tau, in percent
    hidden: bool


def explain(candidate: StoredCandidate) -> list[Ray]:
    """Break a candidate's tau down into the difference at each ray."""
    probe = starnet.angles(candidate.face.point_array)
    enrolled = starnet.angles(candidate.point_array)
    differences = starnet.differences(probe, enrolled)
    shares = 100 * differences / max(differences.sum(), 1e-12)
    hidden = candidate.face.hidden_array | candidate.hidden_array
    return [
        Ray(
            number=point + 1,
            name=NAMES[point].replace("_", " "),
            probe=math.degrees(probe[ray]),
            enrolled=math.degrees(enrolled[ray]),
            difference=math.degrees(differences[ray]),
            share=float(shares[ray]),
            hidden=bool(hidden[point]),
        )
        for ray, point in enumerate(starnet.RAYS)
    ]
