"""The day at a glance, for the home page."""

from dataclasses import dataclass
from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from identification.models import ProbeFace, Search, StoredCandidate, Subject

_SOON = timedelta(days=30)


@dataclass(frozen=True)
class Today:
    """Today's counts, and the work that waits."""

    searches: int
    recognised: int  # people, each counted once
    open_reviews: int
    consents_ending: QuerySet[Subject]  # the soonest first


def today() -> Today:
    """Count what has happened since midnight in the site's time zone."""
    now = timezone.localtime()
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0)
    searches = Search.objects.filter(created__gte=midnight)
    named = StoredCandidate.objects.named().filter(face__search__in=searches)
    ending = Subject.objects.consenting().filter(consent_ends__lte=now + _SOON)
    return Today(
        searches=searches.count(),
        recognised=named.values("subject").distinct().count(),
        open_reviews=ProbeFace.objects.to_review().count(),
        consents_ending=ending.order_by("consent_ends"),
    )
