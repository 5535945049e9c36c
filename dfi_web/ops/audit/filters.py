"""Filters of the audit trail and the consent register, for their pages and the API."""

from django import forms
from django.db.models import QuerySet
from django_filters import CharFilter, ChoiceFilter, DateFilter, FilterSet, NumberFilter

from accounts.models import Action, Event


class _SubjectNumberFilter(NumberFilter):
    field_class = forms.IntegerField


def _day(label: str, field: str, lookup: str) -> DateFilter:
    return DateFilter(field, lookup, label=label, widget=forms.DateInput({"type": "date"}))


class EventFilter(FilterSet):
    """Narrows the trail by day, user, subject and action."""

    since = _day("From", "time", "date__gte")
    until = _day("To", "time", "date__lte")
    username = CharFilter(label="User", lookup_expr="icontains")
    subject = _SubjectNumberFilter(label="Subject number", method="about", min_value=1)
    action = ChoiceFilter(label="Action", choices=Action.choices, empty_label="Any")

    def about(self, events: QuerySet[Event], name: str, number: int) -> QuerySet[Event]:
        """Keep the lines that mention this subject, and not those of a longer number."""
        return events.filter(detail__regex=f"subject {number}([^0-9]|$)")


class ConsentFilter(FilterSet):
    """Narrows the register by the day of consent, who recorded it, and subject."""

    since = _day("Given from", "consent_given", "gte")
    until = _day("Given to", "consent_given", "lte")
    username = CharFilter("consent_recorded_by", "icontains", label="Recorded by")
    subject = _SubjectNumberFilter("pk", label="Subject number", min_value=1)
