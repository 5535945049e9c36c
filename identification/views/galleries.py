"""The pages of galleries."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.pages import confirm_page, form_page
from identification.forms import galleries as forms
from identification.models import NamedGallery
from identification.services import subjects

operator = requires(Role.OPERATOR)


@operator
def index(request: HttpRequest) -> HttpResponse:
    """List the galleries, with a form that creates one."""

    def create(name: str) -> str:
        subjects.save_gallery(actor(request), name)
        return "galleries"

    rows = NamedGallery.objects.annotate(size=Count("subjects")).order_by("key")
    return form_page(
        request, forms.GalleryForm, create, template="identification/galleries.html", galleries=rows
    )


@operator
def rename(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask for a gallery's new name, and save it."""
    gallery = get_object_or_404(NamedGallery, pk=pk)

    def save(name: str) -> str:
        subjects.save_gallery(actor(request), name, gallery)
        return "galleries"

    return form_page(
        request,
        forms.GalleryForm,
        save,
        initial={"name": gallery.name},
        title="Rename gallery",
        button="Save",
    )


@operator
def delete(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask for confirmation, and delete a gallery."""
    gallery = get_object_or_404(NamedGallery, pk=pk)
    return confirm_page(
        request,
        lambda: subjects.delete_gallery(actor(request), gallery),
        then="galleries",
        title=f"Delete {gallery}?",
        lead="Its subjects stay enrolled.",
        button="Delete",
        cancel=reverse("galleries"),
    )
