"""Narrowing the list of searches."""

from django import forms
from django.db.models import Q, QuerySet
from django_filters import (
    CharFilter,
    ChoiceFilter,
    DateFilter,
    FilterSet,
    UUIDFilter,
)

from dfi.media.folders import fold
from identification.models import Search, StoredCandidate
from identification.models.searches import DECISIONS


def _day(label: str, lookup: str) -> DateFilter:
    return DateFilter(
        "created", f"date__{lookup}", label=label, widget=forms.DateInput({"type": "date"})
    )


class SearchFilter(FilterSet):
    """Narrows searches by text, decision, user, day and job."""

    q = CharFilter(label="File or subject", method="containing", widget=forms.SearchInput)
    decision = ChoiceFilter(
        "faces__decision", label="Decision", choices=DECISIONS, empty_label="Any", distinct=True
    )
    user = CharFilter("user__username", "iexact", label="User")
    since = _day("From", "gte")
    until = _day("To", "lte")
    job = UUIDFilter(widget=forms.HiddenInput)

    def containing(self, searches: QuerySet[Search], name: str, text: str) -> QuerySet[Search]:
        """Keep the searches whose file name, or the name of whom they named, holds the text."""
        naming = StoredCandidate.objects.named().filter(subject__key__contains=fold(text))
        return searches.filter(Q(file__icontains=text) | Q(pk__in=naming.values("face__search")))
