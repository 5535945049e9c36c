"""Match, review or no match. Naming the wrong person is the worst outcome, so doubt is review."""

from collections.abc import Sequence
from enum import StrEnum

from dfi.keypoints.occlusion import Occlusion
from dfi.matching.calibration import REVIEW_TARGET, Calibration
from dfi.matching.matcher import Candidate, Key

_CLEAR_LEAD = 0.1
_ALIKE = (
    "This face and the enrolled one are both small, or both have the eyes covered, which makes "
    "strangers look alike. Enrol a closer photo that shows the eyes."
)


class Method(StrEnum):
    APPEARANCE = "appearance"
    STAR_NET = "star-net"


class Decision(StrEnum):
    MATCH = "match"
    REVIEW = "review"
    NO_MATCH = "no_match"


STAR_NET_REASON = "Star-net angles can rank subjects but cannot confirm one."


def why_unjudged(cover: Occlusion, faults: Sequence[str]) -> str:
    """Why no score could confirm this face, or nothing."""
    if faults:
        return f"The face is {' and '.join(faults)}, so it cannot be judged."
    if cover == Occlusion.BOTH:
        return "Both the eyes and the lower face are covered: too little to judge."
    return ""


def decide(
    candidates: Sequence[Candidate[Key]],
    calibration: Calibration,
    photos: int,
    cover: Occlusion,
    faults: Sequence[str],
) -> tuple[Decision, str]:
    """The decision and its reason, from the best two subjects or more."""
    scores = [candidate.score for candidate in candidates]
    if not scores:
        return Decision.NO_MATCH, "Nobody is enrolled."
    if calibration.tails is None:
        return Decision.REVIEW, "The models in service are not calibrated, so they confirm nobody."
    if reason := why_unjudged(cover, faults):
        return Decision.REVIEW, reason
    match = calibration.match_threshold(photos)
    if scores[0] < min(match, calibration.threshold(REVIEW_TARGET, photos)):
        return Decision.NO_MATCH, "No subject scores higher than strangers often do."
    if scores[0] < match:
        return Decision.REVIEW, "The best score is too low to rule out a stranger."
    if candidates[0].confirming < match:
        return Decision.REVIEW, _ALIKE
    if len(scores) > 1 and scores[1] >= match and scores[0] - scores[1] < _CLEAR_LEAD:
        return Decision.REVIEW, "More than one subject fits this face."
    return Decision.MATCH, ""
