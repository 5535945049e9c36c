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
from identification.models import NamedGallery, Search, Subject, Verdict
from identification.models.searches import DECISIONS

_ORDERS = [("-key", "Name, Z to A"), ("-created", "Newest"), ("created", "Oldest")]


def _day(label: str, lookup: str) -> DateFilter:
    return DateFilter(
        "created", f"date__{lookup}", label=label, widget=forms.DateInput({"type": "date"})
    )


class SubjectFilter(FilterSet):
    q = CharFilter(label="Name or notes", method="containing", widget=forms.SearchInput)
    gallery = ModelChoiceFilter(
        "galleries", label="Gallery", queryset=NamedGallery.objects.all(), empty_label="All"
    )
    order = ChoiceFilter(
        label="Order", choices=_ORDERS, method="ordered", empty_label="Name, A to Z"
    )

    def containing(self, subjects: QuerySet[Subject], name: str, text: str) -> QuerySet[Subject]:
        return subjects.filter(Q(key__contains=fold(text)) | Q(notes__icontains=text))

    def ordered(self, subjects: QuerySet[Subject], name: str, order: str) -> QuerySet[Subject]:
        return subjects.order_by(order, "pk")


class SearchFilter(FilterSet):
    q = CharFilter(label="File or subject", method="containing", widget=forms.SearchInput)
    decision = ChoiceFilter(
        "faces__decision", label="Decision", choices=DECISIONS, empty_label="Any", distinct=True
    )
    user = CharFilter("user__username", "iexact", label="User")
    since = _day("From", "gte")
    until = _day("To", "lte")
    job = UUIDFilter(widget=forms.HiddenInput)

    def containing(self, searches: QuerySet[Search], name: str, text: str) -> QuerySet[Search]:
        named = Q(faces__candidates__rank=1, faces__decision="match") | Q(
            faces__candidates__verdict=Verdict.CONFIRMED
        )
        by_subject = Search.objects.filter(
            named, faces__candidates__subject__key__contains=fold(text)
        )
        return searches.filter(Q(file__icontains=text) | Q(pk__in=by_subject))
