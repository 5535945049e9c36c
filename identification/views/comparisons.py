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
from identification.services import searches
from identification.views.searches import USUAL_SECONDS

operator = requires(Role.OPERATOR)
_WORDS = {  # the headline and the badge
    "match": ("The same person", "Match"),
    "review": ("DFI cannot tell", "Needs review"),
    "no_match": ("No more alike than strangers", "No match"),
}


@operator
def new(request: HttpRequest) -> HttpResponse:
    """Ask for two photos, and start their comparison."""

    def start(first: list[Any], second: list[Any]) -> str:
        job = searches.compare(actor(request), first[0], second[0])
        jobs.wait(job, USUAL_SECONDS)
        return reverse("comparison", args=[job.pk])

    return form_page(request, forms.CompareForm, start, template="identification/compare.html")


@operator
def detail(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show a comparison's progress or its result.

    The form's page takes this in, and draws the two faces from the files that it still holds.
    """
    job = get_object_or_404(Job, pk=pk, task=searches.COMPARE)
    context: dict[str, Any] = {"job": job, "result": job.result}
    if job.result:
        context["headline"], context["badge"] = _WORDS[job.result["decision"]]
        context["photos"] = [
            {"field": field, "view": _view(job.result[field]["box"]), **job.result[field]}
            for field in ("first", "second")
            if field in job.result
        ]
    return render(request, "identification/comparison.html", context)


def _view(box: list[int]) -> str:
    """Return the SVG view box of a square around a face."""
    left, top, width, height = box
    side = 1.4 * max(width, height)
    return f"{left + (width - side) / 2:.0f} {top + (height - side) / 2:.0f} {side:.0f} {side:.0f}"
