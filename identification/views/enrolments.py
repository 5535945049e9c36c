"""The pages of the questions that enrolments raise."""

from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common import storage
from dfi_web.common.pages import back
from dfi_web.common.paging import page
from dfi_web.jobs import services as jobs
from identification.models import Enrolment
from identification.models.enrolments import QUESTIONS
from identification.services import enrolment

operator = requires(Role.OPERATOR)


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
