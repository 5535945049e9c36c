"""Narrowing the list of subjects."""

from django import forms
from django.db.models import Q, QuerySet
from django_filters import (
    CharFilter,
    ChoiceFilter,
    FilterSet,
    ModelChoiceFilter,
)

from dfi.media.folders import fold
from identification.models import NamedGallery, Subject

_ORDERS = [("-key", "Name, Z to A"), ("-created", "Newest"), ("created", "Oldest")]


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
