"""Filters of the audit trail, for its page and the API."""

import django_filters

from accounts.models import Action


class EventFilter(django_filters.FilterSet):
    username = django_filters.CharFilter(label="User", lookup_expr="icontains")
    action = django_filters.ChoiceFilter(label="Action", choices=Action.choices, empty_label="Any")
