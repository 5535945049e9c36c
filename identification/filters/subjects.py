"""Narrowing the list of subjects."""

from django import forms
from django.db.models import Count, F, Q, QuerySet
from django_filters import (
    CharFilter,
    ChoiceFilter,
    FilterSet,
    ModelChoiceFilter,
)

from identification.models import NamedGallery, Subject
from identification.models.subjects import SubjectQuerySet

_COLUMNS = ("key", "external_key", "photo_count", "consent_ends", "created")  # `key` is the name
_ORDERS = [(sign + column, sign + column) for column in _COLUMNS for sign in ("", "-")]
_CONSENTS = [("valid", "Valid"), ("ending", "Ends within 30 days"), ("ended", "Ended")]
_PHOTOS = [("usable", "A usable photo"), ("unusable", "No usable photo")]


class SubjectFilter(FilterSet):
    """Narrows subjects by text, gallery, consent and photos, and orders them."""

    q = CharFilter(label="Name, ID or notes", method="containing", widget=forms.SearchInput)
    external_id = CharFilter(method="identified", widget=forms.HiddenInput)
    gallery = ModelChoiceFilter(
        "galleries", label="Gallery", queryset=NamedGallery.objects.all(), empty_label="All"
    )
    consent = ChoiceFilter(
        label="Consent", choices=_CONSENTS, method="with_consent", empty_label="Any"
    )
    photos = ChoiceFilter(label="Photos", choices=_PHOTOS, method="with_photos", empty_label="Any")
    order = ChoiceFilter(label="Order", choices=_ORDERS, method="ordered", widget=forms.HiddenInput)

    def containing(self, subjects: SubjectQuerySet, name: str, text: str) -> QuerySet[Subject]:
        """Keep the subjects whose name, id or notes hold the text."""
        return subjects.called(text) | subjects.filter(notes__icontains=text)

    def identified(self, subjects: SubjectQuerySet, name: str, text: str) -> QuerySet[Subject]:
        """Keep the subject who has exactly this id."""
        return subjects.with_external_id(text)

    def with_consent(self, subjects: SubjectQuerySet, name: str, state: str) -> QuerySet[Subject]:
        """Keep the subjects whose consent is valid, about to end, or over."""
        if state == "ended":
            return subjects.exclude(pk__in=Subject.objects.consenting())
        return subjects.ending_soon() if state == "ending" else subjects.consenting()

    def with_photos(self, subjects: SubjectQuerySet, name: str, state: str) -> QuerySet[Subject]:
        """Keep the subjects who have a usable photo, or those who have none."""
        return subjects.with_usable_photo_flag().filter(Q(has_usable_photo=state == "usable"))

    def ordered(self, subjects: QuerySet[Subject], name: str, order: str) -> QuerySet[Subject]:
        """Order the subjects, with ties in a fixed order so that pages do not overlap."""
        column = order.removeprefix("-")
        if column == "photo_count":
            subjects = subjects.alias(photo_count=Count("photos", distinct=True))
        # A consent without an end comes after every date, on either database.
        key = (
            F(column).asc(nulls_last=True) if order == column else F(column).desc(nulls_first=True)
        )
        return subjects.order_by(key, "pk")
