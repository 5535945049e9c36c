"""Telling from recent searches which galleries hold people who are hard to tell apart."""

from collections import defaultdict
from dataclasses import dataclass

from dfi.matching import decisions
from identification.models import ProbeFace

_RECENT_FACES = 300


@dataclass(frozen=True)
class CrowdingNotice:
    """The galleries in which look-alikes cost enrolled people their matches, and what helps."""

    galleries: list[str]
    advice: str = decisions.CROWDED_NOTICE


def notice() -> CrowdingNotice | None:
    """Return a notice if the latest searches of any gallery, or of everyone, were crowded."""
    recent = ProbeFace.objects.order_by("-pk").values_list("search__gallery", "allowance")
    allowances = defaultdict(list)
    for gallery, allowance in recent[:_RECENT_FACES]:
        if allowance is not None:
            allowances[gallery or "all subjects"].append(allowance)
    crowded = sorted(name for name, each in allowances.items() if decisions.is_crowded(each))
    return CrowdingNotice(crowded) if crowded else None
