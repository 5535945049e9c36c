"""How forms look, and the fields that several apps use."""

from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting


class Renderer(TemplatesSetting):
    form_template_name = "forms/fields.html"
    field_template_name = "forms/field.html"


class DropZone(forms.FileInput):
    """Takes files by choosing, dropping or pasting, and a photo from the camera."""

    template_name = "forms/dropzone.html"
    allow_multiple_selected = True


class PhotosField(forms.FileField):
    """Takes any files. The worker reports each that is no photo, and goes on with the rest."""

    def __init__(self, *, multiple: bool = True, **kwargs: Any) -> None:
        super().__init__(widget=DropZone({"multiple": multiple}), allow_empty_file=True, **kwargs)

    def clean(self, data: Any, initial: Any = None) -> Any:
        if not data:
            return super().clean(None) or []
        return [super(PhotosField, self).clean(file) for file in data]


def date_field(**kwargs: Any) -> forms.DateField:
    return forms.DateField(widget=forms.DateInput({"type": "date"}, "%Y-%m-%d"), **kwargs)
