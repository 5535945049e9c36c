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

from identification.models import Search, StoredCandidate, Subject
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
        """Keep the searches whose file name, or the subject whom they named, fits the text."""
        naming = StoredCandidate.objects.named().filter(subject__in=Subject.objects.called(text))
        return searches.filter(Q(file__icontains=text) | Q(pk__in=naming.values("face__search")))
