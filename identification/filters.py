"""Narrowing lists, for pages and the API alike."""

from django import forms
from django.db.models import Q, QuerySet
from django_filters import (
    CharFilter,
    ChoiceFilter,
    DateFilter,
    FilterSet,
    ModelChoiceFilter,
    UUIDFilter,
)

from dfi.media.folders import fold
from identification.models import NamedGallery, Search, StoredCandidate, Subject
from identification.models.searches import DECISIONS

_ORDERS = [("-key", "Name, Z to A"), ("-created", "Newest"), ("created", "Oldest")]


def _day(label: str, lookup: str) -> DateFilter:
    return DateFilter(
        "created", f"date__{lookup}", label=label, widget=forms.DateInput({"type": "date"})
    )


class SubjectFilter(FilterSet):
    """Narrows subjects by text and gallery, and orders them."""

    q = CharFilter(label="Name or notes", method="containing", widget=forms.SearchInput)
    gallery = ModelChoiceFilter(
        "galleries", label="Gallery", queryset=NamedGallery.objects.all(), empty_label="All"
    )
    order = ChoiceFilter(
        label="Order", choices=_ORDERS, method="ordered", empty_label="Name, A to Z"
    )

    def containing(self, subjects: QuerySet[Subject], name: str, text: str) -> QuerySet[Subject]:
        """Keep the subjects whose name or notes hold the text."""
        return subjects.filter(Q(key__contains=fold(text)) | Q(notes__icontains=text))

    def ordered(self, subjects: QuerySet[Subject], name: str, order: str) -> QuerySet[Subject]:
        """Order the subjects, with ties in a fixed order so that pages do not overlap."""
        return subjects.order_by(order, "pk")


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
