"""The forms of the subjects' pages."""

from typing import Any

from django import forms
from django.db.models import Q
from django.utils import timezone

from dfi_web.common.forms import PhotosField, date_field
from identification.files import names
from identification.files.archives import CODE_PAGES
from identification.forms.galleries import WithGalleries
from identification.models import NamedGallery, Subject
from identification.models.imports import LAYOUTS
from identification.models.subjects import DISGUISES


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


class ConsentChangeForm(ConsentForm):
    """Records a subject's consent anew, unless they have changed since the form was opened."""

    version = forms.CharField(required=False, widget=forms.HiddenInput)


class EnrolForm(WithGalleries, ConsentForm):
    """Creates a subject with their consent and their first photos."""

    name = forms.CharField(max_length=200, widget=forms.TextInput({"autofocus": True}))
    external_id = _external_id()
    anew = forms.BooleanField(
        label="They have agreed anew, or are another person",
        required=False,
        widget=forms.HiddenInput,
    )
    photos = _enrolment_photos()
    galleries = _galleries()
    field_order = ["name", "external_id", "anew", "photos", "galleries"]

    def add_error(self, field: str | None, error: Any) -> None:
        """Show the question about an erasure once it has been raised."""
        super().add_error(field, error)
        if self.has_error("anew"):
            self.fields["anew"].widget = forms.CheckboxInput()


class PeopleImportForm(WithGalleries, ConsentForm):
    """Enrols a zip of people under one consent."""

    archive = forms.FileField(
        label="Zip file",
        widget=forms.FileInput({"accept": ".zip"}),
        help_text="A folder or a photo for each person, named by their ID or name. A CSV or Excel "
        "sheet in the zip can give IDs, full names, galleries and consent dates.",
    )
    galleries = _galleries()
    layout = forms.ChoiceField(label="How the photos are arranged", choices=LAYOUTS, required=False)
    code_page = forms.ChoiceField(
        choices=[("", "As the zip states"), *CODE_PAGES.items()],
        required=False,
        help_text="Only for an older Windows zip whose names have accents or another script.",
    )
    field_order = ["archive", "galleries", *ConsentForm.base_fields]


class SubjectForm(WithGalleries):
    """Changes a subject's name, id, notes and galleries."""

    name = forms.CharField(max_length=200)
    external_id = _external_id()
    notes = forms.CharField(max_length=5000, required=False, widget=forms.Textarea({"rows": 4}))
    galleries = _galleries()
    version = forms.CharField(required=False, widget=forms.HiddenInput)


class MergeForm(forms.Form):
    """Names the subject that another is merged into."""

    into = forms.CharField(label="Name or ID of the subject to keep", max_length=310)

    def __init__(self, subject: Subject, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._others = Subject.objects.exclude(pk=subject.pk)

    def clean_into(self) -> Subject:
        """Find the one subject whom the text names: by name, by id, or by both as pages do."""
        key = names.key(self.cleaned_data["into"])
        name_alone = key.rpartition(" (")[0]
        alike = self._others.filter(Q(key__in=[key, name_alone]) | Q(external_key=key))
        found = [one for one in alike if key in {one.key, one.external_key, names.key(str(one))}]
        if not found:
            raise forms.ValidationError("No other subject has this name or ID.")
        if len(found) > 1:
            raise forms.ValidationError(f"Say which: {' or '.join(map(str, found[:5]))}.")
        return found[0]


class SelectionForm(forms.Form):
    """Takes the ticked subjects, and what to do to them."""

    id = forms.ModelMultipleChoiceField(
        Subject.objects.all(),
        error_messages={
            "required": "Tick at least one subject.",
            "invalid_choice": "One of these subjects has been erased or merged. Tick them again.",
        },
    )
    action = forms.ChoiceField(
        choices=[(name, name) for name in ("join", "leave", "end_consent", "erase")]
    )
    gallery = forms.ModelChoiceField(NamedGallery.objects.all(), required=False)
    sure = forms.BooleanField(required=False)

    def clean_gallery(self) -> NamedGallery | None:
        """Require a gallery of the actions that need one."""
        gallery: NamedGallery | None = self.cleaned_data["gallery"]
        if gallery is None and self.cleaned_data.get("action") in {"join", "leave"}:
            raise forms.ValidationError("Choose a gallery.")
        return gallery
