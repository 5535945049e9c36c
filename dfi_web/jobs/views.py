"""A job's progress bar and its Cancel button."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from dfi_web.common.pages import back
from dfi_web.jobs import services
from dfi_web.jobs.models import Job, Queue


def progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show the progress bar, or have the page reloaded once the job has ended."""
    job = get_object_or_404(Job, pk=pk)
    if job.queue == Queue.SEARCH:  # where every moment counts, the answer is held back for the end
        services.wait(job, 0.6)
    if not job.is_open:
        return HttpResponseClientRefresh()
    return render(request, "jobs/bar.html", {"job": job})


@require_POST
def cancel(request: HttpRequest, pk: UUID) -> HttpResponse:
    services.cancel(request.user, get_object_or_404(Job, pk=pk))
    return back(request)
