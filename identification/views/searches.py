from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common import storage
from dfi_web.common.pages import confirm_page, download, form_page
from dfi_web.common.paging import page
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job
from identification import forms, serving
from identification.filters import SearchFilter
from identification.models import Photo, Search, StoredCandidate
from identification.services import enrolment, erasure, exports, rays, searches

operator = requires(Role.OPERATOR)
_USUAL_SECONDS = 0.7  # most searches end within this, and then need no progress page


def home(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        actor(request).require(Role.OPERATOR)
    elif not actor(request).is_operator:
        return redirect("searches")

    def identify(**fields: Any) -> Search | str:
        job = jobs.wait(searches.identify(actor(request), **fields), _USUAL_SECONDS)
        rows = list(job.searches.all()[:2])
        return rows[0] if len(rows) == 1 else f"{reverse('searches')}?job={job.pk}"

    return form_page(
        request,
        forms.IdentifyForm,
        identify,
        template="identification/home.html",
        anyone=Photo.objects.exists(),
        notice=serving.star_net_notice(serving.current().index),
        recent=searches.with_results(Search.objects.all())[:5],
    )


def history(request: HttpRequest) -> HttpResponse:
    found = SearchFilter(request.GET, Search.objects.all())
    batch = found.form.is_valid() and found.form.cleaned_data["job"]
    job = Job.objects.filter(pk=batch).first() if batch else None
    rows = searches.with_results(found.qs.order_by("pk") if batch else found.qs)
    return render(
        request,
        "identification/searches.html",
        {"filter": found, "job": job, "page": page(request, rows, 25)},
    )


def history_csv(request: HttpRequest) -> HttpResponse:
    content = exports.results_csv(
        actor(request), SearchFilter(request.GET, Search.objects.all()).qs
    )
    return download(content, "results.csv", "text/csv")


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    search = get_object_or_404(searches.with_results(Search.objects.all()), pk=pk)
    return render(request, "identification/search.html", {"search": search})


def image(request: HttpRequest, pk: int) -> HttpResponseBase:
    return storage.respond(get_object_or_404(Search, pk=pk).image)


def overlay(request: HttpRequest, pk: int) -> HttpResponse:
    search = get_object_or_404(Search.objects.exclude(image=""), pk=pk)
    return download(exports.overlay_jpeg(actor(request), search), f"search-{pk}.jpg", "image/jpeg")


@operator
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    search = get_object_or_404(Search, pk=pk)
    return confirm_page(
        request,
        lambda: erasure.erase_search(actor(request), search),
        then="searches",
        title="Delete this search?",
        lead=f"This deletes {search.file} and its results.",
        button="Delete",
        cancel=search.get_absolute_url(),
    )


def explain(request: HttpRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(StoredCandidate.objects.exclude(photo=None), pk=pk)
    return render(
        request,
        "identification/star_net.html",
        {"candidate": candidate, "rays": rays.explain(candidate)},
    )


@operator
@require_POST
def judge(request: HttpRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(StoredCandidate, pk=pk)
    searches.judge(actor(request), candidate, request.POST.get("verdict", ""))
    return redirect(f"{candidate.face.search.get_absolute_url()}#face-{candidate.face_id}")


@operator
@require_POST
def add_to_subject(request: HttpRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(StoredCandidate, pk=pk)
    enrolment.add_confirmed_probe(actor(request), candidate)
    return redirect(candidate.subject)


@operator
def compare(request: HttpRequest) -> HttpResponse:
    def start(first: list[Any], second: list[Any]) -> str:
        job = searches.compare(actor(request), first[0], second[0])
        return reverse("comparison", args=[jobs.wait(job, _USUAL_SECONDS).pk])

    lead = (
        "Is this the same person? The main face of each photo is compared, and neither photo is "
        "kept."
    )
    return form_page(
        request, forms.CompareForm, start, title="Compare two photos", lead=lead, button="Compare"
    )


@operator
def comparison(request: HttpRequest, pk: UUID) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk, task="identification.compare")
    return render(request, "identification/comparison.html", {"job": job})
