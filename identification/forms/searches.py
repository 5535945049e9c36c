"""The forms of the searches' pages."""

from django import forms

from dfi_web.common.forms import PhotosField
from identification.forms.galleries import WithGalleries
from identification.models import NamedGallery
from identification.models.searches import METHODS


class IdentifyForm(WithGalleries):
    """Takes the probes of a search, with its gallery and method."""

    photos = PhotosField(help_text="Photos in any common format, or videos of up to 30 seconds.")
    gallery = forms.ModelChoiceField(
        NamedGallery.objects.all(), required=False, empty_label="Everyone"
    )
    method = forms.ChoiceField(
        choices=METHODS,
        help_text="Star-net is the paper's method: it ranks subjects but never confirms one.",
    )
    burst = forms.BooleanField(label="These photos are a burst of one scene", required=False)


class CompareForm(forms.Form):
    """Takes two photos to compare."""

    first = PhotosField(label="First photo", multiple=False)
    second = PhotosField(label="Second photo", multiple=False)
