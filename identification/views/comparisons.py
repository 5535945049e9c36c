"""The pages that compare two photos."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import reverse

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.pages import form_page
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job
from identification.forms import searches as forms
from identification.models.searches import DECISIONS
from identification.services import searches
from identification.views.searches import USUAL_SECONDS

operator = requires(Role.OPERATOR)
_HEADLINES = {
    "match": "The same person",
    "review": "Needs a person's eye",
    "no_match": "No more alike than strangers",
}


@operator
def new(request: HttpRequest) -> HttpResponse:
    """Ask for two photos, and start their comparison."""

    def start(first: list[Any], second: list[Any]) -> str:
        job = searches.compare(actor(request), first[0], second[0])
        jobs.wait(job, USUAL_SECONDS)
        return reverse("comparison", args=[job.pk])

    lead = (
        "Is this the same person? The main face of each photo is compared, and neither photo is "
        "kept."
    )
    return form_page(
        request, forms.CompareForm, start, title="Compare two photos", lead=lead, button="Compare"
    )


@operator
def detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show a comparison's progress or its result."""
    job = get_object_or_404(Job, pk=pk, task=searches.COMPARE)
    decision = job.result.get("decision", "")
    context = {
        "job": job,
        "result": job.result,
        "headline": _HEADLINES.get(decision),
        "decision_label": dict(DECISIONS).get(decision),
    }
    return render(request, "identification/comparison.html", context)
