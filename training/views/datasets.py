from typing import Any

from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import actor
from dfi import disguises
from dfi_web.common.pages import back, confirm_page, form_page
from dfi_web.common.paging import page
from identification import editor
from training import forms, responses
from training.engine.data import scenes
from training.filters import ImageFilter
from training.models import Dataset, DatasetImage, LabelStatus, Split
from training.services import datasets

_SUGGESTIONS = {"disguises": ("none", *disguises.ALL), "backgrounds": scenes.BACKGROUNDS}


def _counted() -> Any:
    counts = {split: Count("images", filter=Q(images__split=split)) for split in Split.values}
    unconfirmed = Count(
        "images", filter=Q(images__labels__in=[LabelStatus.NONE, LabelStatus.MODEL])
    )
    return Dataset.objects.annotate(
        size=Count("images"), unconfirmed=unconfirmed, **counts
    ).order_by("-pk")


def index(request: HttpRequest) -> HttpResponse:
    rows = _counted().select_related("job").defer("skipped")
    return render(request, "training/datasets.html", {"page": page(request, rows)})


def new(request: HttpRequest) -> HttpResponse:
    return form_page(
        request,
        forms.DatasetImportForm,
        lambda **fields: datasets.import_from(actor(request), **fields),
        title="Import a data set",
        button="Import",
    )


def from_gallery(request: HttpRequest) -> HttpResponse:
    return form_page(
        request,
        forms.FromGalleryForm,
        lambda **fields: datasets.from_gallery(actor(request), **fields),
        title="A data set from enrolled photos",
        lead=(
            "Only subjects whose consent covers training are taken. Erasing a subject removes "
            "their images here too."
        ),
        button="Create",
    )


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(_counted(), pk=pk)
    found = ImageFilter(request.GET, dataset.images.defer("landmarks"))
    context = {
        "dataset": dataset,
        "filter": found,
        "page": page(request, found.qs, 36),
        **_SUGGESTIONS,
    }
    return render(
        request,
        "training/dataset.html",
        context | {"tags": forms.TagForm(auto_id="tag_%s", label_suffix="")},
    )


@require_POST
def tag_all(request: HttpRequest, pk: int) -> HttpResponse:
    images, form = (
        ImageFilter(request.GET, DatasetImage.objects.filter(dataset=pk)).qs,
        forms.TagForm(request.POST),
    )
    if form.is_valid():
        count = images.count()
        datasets.tag(
            actor(request),
            images,
            **{name: value for name, value in form.cleaned_data.items() if value},
        )
        messages.success(request, f"Tagged {count:,} images.")
    return back(request)


def split(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=pk)

    def act(**fields: int) -> Dataset:
        datasets.resplit(actor(request), dataset, **fields)
        return dataset

    lead = (
        "The rest is for training. A person stays in one split, and unconfirmed points never "
        "enter the test split."
    )
    return form_page(
        request,
        forms.SplitForm,
        act,
        title=f"Split {dataset}",
        lead=lead,
        button="Split",
        cancel=dataset.get_absolute_url(),
    )


def build(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=pk)
    return form_page(
        request,
        forms.BuildForm,
        lambda **fields: datasets.build_disguised(actor(request), dataset, **fields)[0],
        title="Build the paper's two sets",
        lead=f"The faces of {dataset} in ten synthetic disguises and varied light, once on flat "
        "backgrounds and once on their own. Half go to train and a quarter each to validation and "
        "test, each from the same split of the source.",
        button="Build",
        cancel=dataset.get_absolute_url(),
    )


def export(request: HttpRequest, pk: int) -> HttpResponseBase:
    return responses.coco(actor(request), get_object_or_404(Dataset, pk=pk))


def delete(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=pk)
    return confirm_page(
        request,
        lambda: datasets.delete(actor(request), dataset),
        then="datasets",
        title=f"Delete {dataset}?",
        lead="Its images and annotations are deleted. Models and figures stay.",
        button="Delete",
        cancel=dataset.get_absolute_url(),
    )


def annotate(request: HttpRequest, pk: int) -> HttpResponse:
    dataset = get_object_or_404(Dataset, pk=pk)
    images = datasets.to_annotate(dataset)
    return redirect(
        images.exclude(labels=LabelStatus.CONFIRMED).first() or images.first() or dataset
    )


def image(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(DatasetImage, pk=pk)
    order = datasets.to_annotate(row.dataset)
    earlier = Q(uncertainty__gt=row.uncertainty) | Q(uncertainty=row.uncertainty, pk__lt=pk)
    context = {
        "image": row,
        "state": editor.state(row, row.width, row.height, reverse("api:image-points", args=[pk])),
        "previous": order.filter(earlier).last(),
        "next": order.exclude(earlier).exclude(pk=pk).first(),
        "place": order.filter(earlier).count() + 1,
        "total": order.count(),
        "tags": forms.TagForm(instance=row, label_suffix=""),
    }
    return render(request, "training/annotate.html", context | _SUGGESTIONS)


@require_POST
def tag(request: HttpRequest, pk: int) -> HttpResponse:
    form = forms.TagForm(request.POST)
    if not form.is_valid():
        return HttpResponse(status=400)
    datasets.tag(actor(request), DatasetImage.objects.filter(pk=pk), **form.cleaned_data)
    return HttpResponse(status=204)


def delete_image(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(DatasetImage, pk=pk)
    return confirm_page(
        request,
        lambda: datasets.delete(actor(request), row),
        then=row.dataset,
        title="Remove this image?",
        picture=row.image_url,
        button="Remove",
        cancel=row.get_absolute_url(),
    )


def image_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    return responses.image(get_object_or_404(DatasetImage, pk=pk))
