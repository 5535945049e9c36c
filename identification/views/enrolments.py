"""The pages of imports, and of the questions that enrolments raise."""

from typing import Any
from uuid import UUID

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common import storage
from dfi_web.common.pages import back, form_page
from dfi_web.common.paging import page
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job
from identification.forms import subjects as forms
from identification.models import Enrolment, EnrolmentState
from identification.models.enrolments import QUESTIONS
from identification.services import enrolment
from identification.services.subjects import Consent

operator = requires(Role.OPERATOR)


@operator
def new_import(request: HttpRequest) -> HttpResponse:
    """Ask for a zip of people and their consent, and start the import."""

    def start(archive: Any, **fields: Any) -> str:
        consent = Consent.take(fields)
        job = enrolment.import_people(actor(request), archive, consent, **fields)
        return reverse("import", args=[job.pk])

    return form_page(
        request,
        forms.PeopleImportForm,
        start,
        template="identification/import_new.html",
        title="Import people",
        lead="The consent that you record here covers everyone new in the zip.",
        button="Import",
        earlier=Job.objects.filter(task=enrolment.IMPORT)[:10],
    )


@operator
def import_report(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show an import's progress, or what became of each file."""
    job = get_object_or_404(Job, pk=pk, task=enrolment.IMPORT)
    counts = dict(job.enrolments.order_by().values_list("state").annotate(Count("pk")))
    rows = job.enrolments.select_related("subject")
    if (state := request.GET.get("state")) in EnrolmentState.values:
        rows = rows.filter(state=state)
    outcomes = [
        (value, label, counts[value]) for value, label in EnrolmentState.choices if value in counts
    ]
    context = {"job": job, "outcomes": outcomes, "page": page(request, rows, 100)}
    return render(request, "identification/import.html", context)


@operator
def questions(request: HttpRequest) -> HttpResponse:
    """List the photos that wait for a person's answer."""
    rows = Enrolment.objects.filter(state__in=QUESTIONS).select_related("subject", "resembles")
    return render(request, "identification/questions.html", {"page": page(request, rows, 12)})


@operator
@require_POST
def answer(request: HttpRequest, pk: int) -> HttpResponse:
    """Enrol the chosen face of a photo, or discard the photo."""
    posted = request.POST.get("face", "")
    face = int(posted) if posted.isdecimal() else None
    row = get_object_or_404(Enrolment, pk=pk)
    if job := enrolment.answer(actor(request), row, face):
        jobs.wait(job, 2)
    return back(request)


@operator
def image(request: HttpRequest, pk: int) -> HttpResponseBase:
    """Send the photo that an open question is about."""
    return storage.respond(get_object_or_404(Enrolment, pk=pk).image)
