"""The forms of the searches' pages."""

from typing import Any

from django import forms
from django.db.models import Exists, OuterRef

from dfi_web.common.forms import PhotosField
from identification.forms.galleries import WithGalleries
from identification.models import NamedGallery, Subject
from identification.models.searches import METHODS
from identification.services import verifications
from identification.services.reviews import MAX_NOTE


class GalleryField(forms.ModelChoiceField):
    """Chooses the gallery to search, and says which are empty."""

    default_error_messages = {"invalid_choice": "That gallery has been deleted. Choose again."}

    def __init__(self, **kwargs: Any) -> None:
        members = Subject.objects.filter(galleries=OuterRef("pk"))
        super().__init__(NamedGallery.objects.annotate(has_members=Exists(members)), **kwargs)

    def label_from_instance(self, obj: Any) -> str:
        """Name a gallery in the list."""
        return str(obj) if obj.has_members else f"{obj} (empty)"


class IdentifyForm(WithGalleries):
    """Takes the probes of a search, with its gallery and method."""

    photos = PhotosField(help_text="Photos in any common format, or videos of up to five minutes.")
    gallery = GalleryField(required=False, empty_label="Everyone")
    method = forms.ChoiceField(
        choices=METHODS,
        help_text="Star-net is the paper's method: it ranks subjects but never confirms one.",
    )
    burst = forms.BooleanField(label="These photos are a burst of one scene", required=False)


class VerifyForm(forms.Form):
    """Takes who a person says they are, and their photo."""

    person = forms.CharField(
        label="ID or full name",
        max_length=200,
        widget=forms.TextInput({"autofocus": True, "autocomplete": "off"}),
    )
    photo = PhotosField(multiple=False)

    def clean_person(self) -> Subject:
        """Find the subject."""
        return verifications.require_verifiable(verifications.find(self.cleaned_data["person"]))


class CompareForm(forms.Form):
    """Takes two photos to compare."""

    first = PhotosField(label="First photo", multiple=False)
    second = PhotosField(label="Second photo", multiple=False)


class ReviewForm(forms.Form):
    """Takes a reviewer's answer about a face, as it stood when they looked at it."""

    answer = forms.RegexField(r"^(none|undo|[0-9]{1,18})\Z")  # the number is a candidate's id
    revision = forms.IntegerField()
    note = forms.CharField(max_length=MAX_NOTE, required=False)
    from_result = forms.BooleanField(required=False)
