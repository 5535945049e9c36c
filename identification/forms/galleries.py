"""Naming a gallery, and choosing among galleries."""

from typing import Any

from django import forms

from identification.models import NamedGallery


class WithGalleries(forms.Form):
    """A form that leaves out its choice of galleries while there are none."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        if NamedGallery.objects.exists():
            return
        for name in ("gallery", "galleries"):
            if not self.data.get(name):  # else its gallery has been deleted, and must be refused
                self.fields.pop(name, None)


class GalleryForm(forms.Form):
    """Names a gallery."""

    name = forms.CharField(label="Gallery name", max_length=200)
