from django import forms
from django_filters import CharFilter, ChoiceFilter, FilterSet, NumberFilter

from training.models import LabelStatus, Split


class ImageFilter(FilterSet):
    dataset = NumberFilter(widget=forms.HiddenInput)
    name = CharFilter(label="File", lookup_expr="icontains")
    split = ChoiceFilter(label="Split", choices=Split.choices, empty_label="Any")
    labels = ChoiceFilter(label="Points", choices=LabelStatus.choices, empty_label="Any")
    disguise = CharFilter(label="Disguise", lookup_expr="iexact")
    background = CharFilter(label="Background", lookup_expr="iexact")
