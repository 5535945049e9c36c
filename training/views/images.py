"""The pages of one image of a data set: the annotation tool, its tags and its file."""

from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import actor
from dfi_web.common.pages import confirm_page
from identification import editor
from training import responses
from training.forms import datasets as forms
from training.models import DatasetImage, LabelStatus
from training.services import annotating, datasets, turns

_RESET_BUTTONS: dict[str, str] = {
    LabelStatus.NONE: "Clear the points",
    LabelStatus.MODEL: "Restore the model's points",
    LabelStatus.CONFIRMED: "Restore the first points",
}


def _permitted(pk: int) -> DatasetImage:
    return get_object_or_404(DatasetImage.objects.permitted(), pk=pk)


def _face(image: DatasetImage) -> dict[str, Any]:
    return editor.face(image, image.width, image.height, confirmed=image.is_confirmed)


def annotate(request: HttpRequest, pk: int) -> HttpResponse:
    """Show the keypoint editor, with links to the image's neighbours in the queue."""
    image = _permitted(pk)
    is_ours = turns.hold(actor(request), image)
    earlier, later = turns.around(image)
    save_url = reverse("api:image-points", args=[pk])
    context = {
        "image": image,
        "state": {
            **editor.state(_face(image), image.width, image.height, save_url),
            "revision": image.revision,
            "original": _face(image.as_it_came),
            "resetUrl": reverse("api:image-reset", args=[pk]),
            "latestUrl": reverse("image-latest", args=[pk]),
        },
        "held_by": None if is_ours else image.held_by,
        "reset_button": _RESET_BUTTONS[image.as_it_came.labels],
        "statuses": LabelStatus.choices,
        "previous": earlier.last(),
        "has_next": later.exists(),
        "place": earlier.count() + 1,
        "total": turns.queue(image.dataset).count(),
        "tags": forms.LiveTagForm(image),
    }
    return render(request, "training/annotate.html", context)


def latest(request: HttpRequest, pk: int) -> HttpResponse:
    """Tell an editor whose points were refused as stale what is stored now, and who stored it."""
    image = _permitted(pk)
    annotator = image.annotator.username if image.annotator else None
    return JsonResponse({"face": _face(image), "revision": image.revision, "annotator": annotator})


def following(request: HttpRequest, pk: int) -> HttpResponse:
    """Go to the next image that nobody else has open."""
    image = _permitted(pk)
    _, later = turns.around(image)
    return redirect(turns.take_first(actor(request), later) or image.dataset)


def go_on(request: HttpRequest, pk: int) -> HttpResponse:
    """Go to the next image to confirm."""
    image = _permitted(pk)
    _, later = turns.around(image)
    return redirect(turns.take_to_confirm(actor(request), later) or image.dataset)


@require_POST
def tag(request: HttpRequest, pk: int) -> HttpResponse:
    """Save those of an image's tags that were sent, so that another's edits of the rest stay."""
    image = _permitted(pk)
    form = forms.TagForm(request.POST)
    if not form.is_valid():
        problems = " ".join(str(text) for texts in form.errors.values() for text in texts)
        return HttpResponse(problems, "text/plain; charset=utf-8", status=400)
    sent = {name: value for name, value in form.cleaned_data.items() if name in request.POST}
    annotating.tag(actor(request), DatasetImage.objects.filter(pk=image.pk), **sent)
    return HttpResponse(status=204)


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask, then remove an image from its data set."""
    image = get_object_or_404(DatasetImage, pk=pk)
    return confirm_page(
        request,
        lambda: datasets.delete(actor(request), image),
        then=image.dataset,
        title="Remove this image?",
        picture=image.image_url,
        button="Remove",
        cancel=image.get_absolute_url(),
    )


def file(request: HttpRequest, pk: int) -> HttpResponseBase:
    """Send an image's photo."""
    return responses.image(_permitted(pk))
