"""When a new photo is plainly not of its subject. Nothing here touches the database."""

from dfi.matching.decisions import Decision, Judgement, Key

# Many honest photos are a mere "no match", and half of the masked ones in hard poses.
_UNLIKE_BELOW = 0.2
_UNLIKE_BELOW_IF_COVERED = 0.1


def is_unlike(judgement: Judgement[Key], is_covered: bool) -> bool:
    """Tell this from verifying the photo against the subject's own.

    `is_covered` says whether either the new face or their best-fitting one is.
    """
    if judgement.decision != Decision.NO_MATCH or not judgement.candidates:
        return False
    bound = _UNLIKE_BELOW_IF_COVERED if is_covered else _UNLIKE_BELOW
    return judgement.candidates[0].score < bound
