"""Narrowing the list of subjects."""

from django import forms
from django.db.models import QuerySet
from django_filters import (
    CharFilter,
    ChoiceFilter,
    FilterSet,
    ModelChoiceFilter,
)

from identification.models import NamedGallery, Subject
from identification.models.subjects import SubjectQuerySet

_ORDERS = [("-key", "Name, Z to A"), ("-created", "Newest"), ("created", "Oldest")]


class SubjectFilter(FilterSet):
    """Narrows subjects by text and gallery, and orders them."""

    q = CharFilter(label="Name, ID or notes", method="containing", widget=forms.SearchInput)
    external_id = CharFilter(method="identified", widget=forms.HiddenInput)
    gallery = ModelChoiceFilter(
        "galleries", label="Gallery", queryset=NamedGallery.objects.all(), empty_label="All"
    )
    order = ChoiceFilter(
        label="Order", choices=_ORDERS, method="ordered", empty_label="Name, A to Z"
    )

    def containing(self, subjects: SubjectQuerySet, name: str, text: str) -> QuerySet[Subject]:
        """Keep the subjects whose name, id or notes hold the text."""
        return subjects.called(text) | subjects.filter(notes__icontains=text)

    def identified(self, subjects: SubjectQuerySet, name: str, text: str) -> QuerySet[Subject]:
        """Keep the subject who has exactly this id."""
        return subjects.with_external_id(text)

    def ordered(self, subjects: QuerySet[Subject], name: str, order: str) -> QuerySet[Subject]:
        """Order the subjects, with ties in a fixed order so that pages do not overlap."""
        return subjects.order_by(order, "pk")
