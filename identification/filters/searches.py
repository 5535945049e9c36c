"""Narrowing the lists of searches and of faces."""

from django import forms
from django.core.validators import MaxValueValidator
from django.db.models import Q, QuerySet
from django_filters import (
    CharFilter,
    ChoiceFilter,
    DateFilter,
    FilterSet,
    IsoDateTimeFilter,
    NumberFilter,
    UUIDFilter,
)

from identification.models import ProbeFace, Search, StoredCandidate, Subject
from identification.models.searches import DECISIONS, FaceOutcome, SearchKind


def _day(label: str, lookup: str) -> DateFilter:
    return DateFilter(
        "created", f"date__{lookup}", label=label, widget=forms.DateInput({"type": "date"})
    )


class IdFilter(NumberFilter):
    """Takes a row's id."""

    field_class = forms.IntegerField

    def get_max_validator(self) -> MaxValueValidator:
        """Refuse a number that no database holds."""
        return MaxValueValidator(2**63 - 1)


class SearchFilter(FilterSet):
    """Narrows searches. The history's form shows the filters that are not hidden."""

    q = CharFilter(label="Person or file", method="containing", widget=forms.SearchInput)
    outcome = ChoiceFilter(
        label="Outcome", choices=FaceOutcome.choices, empty_label="Any", method="with_outcome"
    )
    user = CharFilter("user__username", "iexact", label="User")
    since = _day("From", "gte")
    until = _day("To", "lte")
    created_after = IsoDateTimeFilter("created", "gt", widget=forms.HiddenInput)
    created_before = IsoDateTimeFilter("created", "lt", widget=forms.HiddenInput)
    decision = ChoiceFilter(
        "faces__decision", choices=DECISIONS, distinct=True, widget=forms.HiddenInput
    )
    kind = ChoiceFilter(choices=SearchKind.choices, widget=forms.HiddenInput)
    subject = IdFilter(method="naming", widget=forms.HiddenInput)
    reference = CharFilter(widget=forms.HiddenInput)
    job = UUIDFilter(widget=forms.HiddenInput)

    def containing(self, searches: QuerySet[Search], name: str, text: str) -> QuerySet[Search]:
        """Keep the searches whose file, reference or named subject fits the text."""
        naming = _naming(Subject.objects.called(text))
        return searches.filter(Q(file__icontains=text) | Q(reference__icontains=text) | naming)

    def naming(self, searches: QuerySet[Search], name: str, subject: int) -> QuerySet[Search]:
        """Keep the searches with a face that is taken to be this subject."""
        return searches.filter(_naming(Subject.objects.filter(pk=subject)))

    def with_outcome(self, searches: QuerySet[Search], name: str, outcome: str) -> QuerySet[Search]:
        """Keep the searches in which a face has this outcome."""
        return searches.filter(pk__in=ProbeFace.objects.with_outcome(outcome).values("search"))


def _naming(subjects: QuerySet[Subject]) -> Q:
    named = StoredCandidate.objects.named().filter(subject__in=subjects)
    return Q(pk__in=named.values("face__search"))


class FaceFilter(FilterSet):
    """Narrows faces by outcome, and by the time of their review."""

    outcome = ChoiceFilter(choices=FaceOutcome.choices, label="Outcome")
    reviewed_after = IsoDateTimeFilter("reviewed", "gt")
