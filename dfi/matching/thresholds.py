"""The scores at which a face is matched or sent to review, in a search and for one pair."""

from dataclasses import dataclass
from statistics import fmean, median

import numpy as np

from dfi.keypoints.points import Array
from dfi.matching.calibration import Calibration

HIGHEST_SCORE = 1.0  # of a photo against itself
MATCH_TARGET = 0.004  # the share of searches for a stranger that may end in `match`
REVIEW_TARGET = 0.2
PAIR_MATCH_TARGET = 0.0001  # the share of pairs of strangers
PAIR_REVIEW_TARGET = 0.01
# A small gallery may be of a family, or from one camera, and tells little about itself. It never
# gets lower thresholds than galleries of this many photos.
SMALLEST_GALLERY = 600

NEIGHBOURS = 20  # the subjects after the best one, whose scores show how alike the gallery is
_ASSUMED_LIKENESS = 0.05  # of a gallery that is too small to show its own
_ASSUMED_WEIGHT = 2  # in neighbours
_PAIR_LIKENESS = 0.14  # a pair shows none, so it is taken to be from the most alike of groups
_MIXED_NEIGHBOURS = 0.008  # how alike a probe's neighbours are among people of every kind
_SAME_PERSON = 0.1  # a neighbour this far above the threshold is the probe's own person


@dataclass(frozen=True)
class Thresholds:
    """The lowest scores for `review` and for `match`. Both include `likeness`."""

    review: float
    match: float
    likeness: float = 0


def for_search(calibration: Calibration, photos: int, likeness: float = 0) -> Thresholds:
    """Return the thresholds for a search among so many photos."""
    chances = max(photos, SMALLEST_GALLERY)
    match = calibration.score_exceeded(MATCH_TARGET / chances) + calibration.caution
    review = calibration.score_exceeded(REVIEW_TARGET / chances)
    return _raised(review, match + calibration.margin, likeness)


def for_pair(calibration: Calibration) -> Thresholds:
    """Return the thresholds for comparing two photos, or for verifying a claimed identity.

    A study measures searches, so its margin may raise these but not lower them.
    """
    match = calibration.score_exceeded(PAIR_MATCH_TARGET) + calibration.caution
    review = calibration.score_exceeded(PAIR_REVIEW_TARGET)
    return _raised(review, match + max(0, calibration.margin), _PAIR_LIKENESS)


def _raised(review: float, match: float, likeness: float) -> Thresholds:
    return Thresholds(min(review, match) + likeness, match + likeness, likeness)


def likeness(
    calibration: Calibration, photos: int, scores: Array, vectors: Array, probe: Array
) -> float:
    """Estimate how much higher strangers score around this probe than among people at large.

    `scores` (K,) and `vectors` (K, D) are those of the probe's neighbours, best first. Two things
    are measured: how far their scores exceed what their ranks would have by chance, and how alike
    they are to each other. The second finds a small group of look-alikes inside a large gallery.
    Repeats are left out and both are medians, so a person enrolled twice or under a wrong name
    does not move them.
    """
    if not calibration.is_fitted:
        return 0.0
    match = for_search(calibration, photos).match
    is_probe = scores >= match + _SAME_PERSON
    is_repeat = (np.tril(vectors @ vectors.T, -1) >= match).any(axis=1)
    strangers = ~is_probe & ~is_repeat
    scores, vectors = scores[strangers], vectors[strangers]
    count = len(scores)
    if count < 3:
        return _ASSUMED_LIKENESS

    by_chance = [calibration.score_exceeded((rank + 0.625) / photos) for rank in range(count)]
    of_probe = median((scores - by_chance).tolist())
    # They were chosen for resembling the probe, so that part of their likeness is left out.
    apart_from_probe = vectors - np.outer(vectors @ probe, probe)
    cosines = apart_from_probe @ apart_from_probe.T
    of_neighbours = median(cosines[np.tri(count, k=-1, dtype=bool)].tolist()) - _MIXED_NEIGHBOURS

    measured = max(0.0, (of_probe + of_neighbours) / 2)
    weights = [count, _ASSUMED_WEIGHT]
    return fmean([measured, _ASSUMED_LIKENESS], weights)
