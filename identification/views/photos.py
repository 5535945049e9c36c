"""The pages of enrolled photos."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common import storage
from dfi_web.common.pages import confirm_page
from identification import editor
from identification.models import Photo
from identification.services import erasure, subjects

operator = requires(Role.OPERATOR)


def image(request: HttpRequest, pk: int) -> HttpResponseBase:
    """Send a photo's cut-out."""
    return storage.respond(get_object_or_404(Photo, pk=pk).image)


@operator
def points(request: HttpRequest, pk: int) -> HttpResponse:
    """Show the editor in which a photo's points are corrected."""
    photo = get_object_or_404(Photo, pk=pk)
    save_url = reverse("api:photo-points", args=[pk])
    state = {
        **editor.state(_face(photo), photo.width, photo.height, save_url),
        "revision": photo.revision,
        "latestUrl": reverse("photo-latest", args=[pk]),
    }
    return render(request, "identification/photo_points.html", {"image": photo, "state": state})


@operator
def latest(request: HttpRequest, pk: int) -> HttpResponse:
    """Tell an editor whose points were refused as stale what is stored now."""
    photo = get_object_or_404(Photo, pk=pk)
    return JsonResponse({"face": _face(photo), "revision": photo.revision})


def _face(photo: Photo) -> dict[str, Any]:
    return editor.face(photo, photo.width, photo.height, confirmed=photo.corrected)


@operator
@require_POST
def tag(request: HttpRequest, pk: int) -> HttpResponse:
    """Record which disguise a photo shows."""
    photo = get_object_or_404(Photo, pk=pk)
    subjects.tag_photo(actor(request), photo, request.POST.get("disguise", ""))
    return HttpResponse(status=204)


@operator
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask for confirmation, and erase a photo."""
    photo = get_object_or_404(Photo, pk=pk)
    return confirm_page(
        request,
        lambda: erasure.erase_photo(actor(request), photo),
        then=photo.subject,
        title="Delete this photo?",
        picture=photo.image_url,
        button="Delete",
        cancel=photo.subject.get_absolute_url(),
    )
