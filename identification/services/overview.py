"""The day at a glance, for the home page."""

from dataclasses import dataclass

from django.db.models import QuerySet
from django.utils import timezone

from identification.models import ProbeFace, Search, StoredCandidate, Subject


@dataclass(frozen=True)
class Today:
    """Today's counts, and the work that waits."""

    searches: int
    recognised: int  # people, each counted once
    open_reviews: int
    consents_ending: QuerySet[Subject]  # the soonest first


def today() -> Today:
    """Count what has happened since midnight in the site's time zone."""
    midnight = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    searches = Search.objects.filter(created__gte=midnight)
    named = StoredCandidate.objects.named().filter(face__search__in=searches)
    return Today(
        searches=searches.count(),
        recognised=named.values("subject").distinct().count(),
        open_reviews=ProbeFace.objects.to_review().count(),
        consents_ending=Subject.objects.ending_soon().order_by("consent_ends"),
    )
