"""The forms of the subjects' pages."""

from django import forms
from django.utils import timezone

from dfi_web.common.forms import PhotosField, date_field
from identification.forms.galleries import WithGalleries
from identification.models import NamedGallery, Subject
from identification.models.subjects import DISGUISES
from identification.services import subjects


def _galleries() -> forms.ModelMultipleChoiceField:
    return forms.ModelMultipleChoiceField(
        NamedGallery.objects.all(), required=False, widget=forms.CheckboxSelectMultiple
    )


def _external_id() -> forms.CharField:
    return forms.CharField(
        label="ID",
        max_length=100,
        required=False,
        help_text="Optional: an employee number, say. It tells apart people who share a name.",
    )


def _enrolment_photos() -> PhotosField:
    return PhotosField(
        help_text="A sharp, frontal photo without disguise works best. More photos help."
    )


def last_purpose() -> str:
    """Return the purpose that the newest subject agreed to, as a suggestion for the next."""
    return Subject.objects.order_by("-pk").values_list("consent_purpose", flat=True).first() or ""


class ConsentForm(forms.Form):
    """Records what a person agreed to, and until when."""

    consent_purpose = forms.CharField(
        label="Agreed to be identified for",
        max_length=300,
        initial=last_purpose,
        help_text="The purpose that they consented to. Enrol nobody who has not.",
    )
    consent_given = date_field(label="Agreed on", initial=timezone.localdate, required=False)
    consent_until = date_field(
        label="Until", required=False, help_text="Optional. Matching stops after this day."
    )
    may_train = forms.BooleanField(label="Their photos may also train models", required=False)


class PhotosForm(forms.Form):
    """Adds photos to a subject."""

    photos = _enrolment_photos()
    disguise = forms.ChoiceField(choices=[("", "Detect it"), *DISGUISES], required=False)


class EnrolForm(WithGalleries, ConsentForm):
    """Creates a subject with their consent and their first photos."""

    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    external_id = _external_id()
    photos = _enrolment_photos()
    galleries = _galleries()
    field_order = ["name", "external_id", "photos", "galleries"]


class PeopleImportForm(WithGalleries, ConsentForm):
    """Enrols a zip of people under one consent."""

    archive = forms.FileField(
        label="Zip file",
        widget=forms.FileInput({"accept": ".zip"}),
        help_text="One folder a person. An optional CSV with the columns folder, name and notes "
        "gives their full names. Importing the same zip again adds nothing twice.",
    )
    galleries = _galleries()
    field_order = ["archive", "galleries"]


class SubjectForm(WithGalleries):
    """Changes a subject's name, id, notes and galleries."""

    name = forms.CharField(max_length=200)
    external_id = _external_id()
    notes = forms.CharField(max_length=5000, required=False, widget=forms.Textarea({"rows": 4}))
    galleries = _galleries()


class MergeForm(forms.Form):
    """Names the subject that another is merged into."""

    into = forms.CharField(label="Name of the subject to keep", max_length=200)

    def clean_into(self) -> Subject:
        """Turn the name into its subject."""
        if subject := subjects.named(self.cleaned_data["into"]):
            return subject
        raise forms.ValidationError("No subject has this name.")
