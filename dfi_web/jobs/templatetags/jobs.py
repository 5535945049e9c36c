"""Filters for a job's progress bar."""

from django import template

from dfi_web.jobs import services
from dfi_web.jobs.models import Job, Queue, State

register = template.Library()
register.filter(services.may_manage)


@register.filter
def status_line(job: Job) -> str:
    """Say what an open job is doing."""
    if job.cancel_requested:
        return "Stopping…"
    if job.state == State.QUEUED:
        return "Waiting for a worker…"
    return job.message or "Working…"


@register.filter
def poll_delay(job: Job) -> str:
    """Say how soon the bar asks again, in htmx's notation."""
    return "50ms" if job.queue == Queue.SEARCH else "1s"
