"""How probes fared, and the figures that follow: ranks, misses and false matches."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from dfi.keypoints.points import Array

RANKS = 20
Summary = dict[str, Any]


@dataclass(frozen=True)
class Outcome:
    beaten_by: int | None  # how many strangers score as high as the right person; None: no face
    right: float = -math.inf
    stranger: float = -math.inf  # the best score with the right person taken out

    @classmethod
    def of(cls, scores: Array | None, row: int, confirming: Array | bool = True) -> "Outcome":
        """A photo that cannot confirm this probe is ranked, but is named at no threshold."""
        if scores is None:
            return cls(None)
        beaten_by = int((np.delete(scores, row) >= scores[row]).sum())
        sound = np.where(confirming, scores, -math.inf)
        return cls(beaten_by, float(sound[row]), float(np.delete(sound, row).max()))


def five_way(beaten_by: int, strangers: int) -> float:
    """The chance of coming first among five, over all choices of the four others."""
    return math.comb(strangers - beaten_by, 4) / math.comb(strangers, 4)


def interval(hits: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share, in percent."""
    z2 = 1.96**2
    middle, spread = hits + z2 / 2, math.sqrt(z2 * (hits * (count - hits) / count + z2 / 4))
    return max(0.0, 100 * (middle - spread) / (count + z2)), 100 * (middle + spread) / (count + z2)


def share(hits: int, count: int) -> str:
    low, high = interval(hits, count)
    return f"{100 * hits / count:.1f}% ({low:.1f} to {high:.1f})"


def threshold_for(outcomes: Sequence[Outcome], rate: float) -> float:
    """The lowest score that no more than this share of strangers exceed."""
    return sorted((one.stranger for one in outcomes), reverse=True)[int(rate * len(outcomes))]


def errors(outcomes: Sequence[Outcome], threshold: float) -> tuple[int, int]:
    """How many are not named rightly, and how many would be named were they strangers."""
    named = sum(one.beaten_by == 0 and one.right > threshold for one in outcomes)
    return len(outcomes) - named, sum(one.stranger > threshold for one in outcomes)


def summarise(outcomes: Sequence[Outcome], people: int) -> Summary:
    count = len(outcomes)
    found = [outcome.beaten_by for outcome in outcomes if outcome.beaten_by is not None]
    first = found.count(0)
    return {
        "probes": count,
        "no_face": count - len(found),
        "five_way": 100 * sum(five_way(beaten, people - 1) for beaten in found) / count,
        "first": first,
        "first_interval": interval(first, count),
        "ranks": [
            100 * sum(beaten < k for beaten in found) / count
            for k in range(1, min(RANKS, people) + 1)
        ],
    }
