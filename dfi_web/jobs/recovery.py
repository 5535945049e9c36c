"""Resuming what a dead worker or a lost message left behind."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from dfi_web.jobs import services
from dfi_web.jobs.models import Job, Queue, State

MAX_CRASHES = 3
SILENCE = timedelta(seconds=45)
_RESEND_AFTER = timedelta(seconds=15)


def release(running: QuerySet[Job], *, crashed: bool) -> None:
    """Put these jobs back in their queues, or end them. An orderly shutdown is no crash."""
    for job in running.filter(state=State.RUNNING):
        row = running.filter(pk=job.pk, state=State.RUNNING, claims=job.claims)
        if job.cancel_requested:
            services.end(row, State.CANCELLED)
        elif crashed and job.crashes + 1 >= MAX_CRASHES:
            error = f"Its worker died {MAX_CRASHES} times. The machine may be short of memory."
            services.end(row, State.FAILED, error=error)
        elif row.update(
            state=State.QUEUED, crashes=F("crashes") + int(crashed), sent=timezone.now()
        ):
            services.send(job)


def sweep() -> None:
    now = timezone.now()
    release(Job.objects.filter(heartbeat__lt=now - SILENCE), crashed=True)
    # A job that waits in an idle queue has lost its message. A repeat does no harm.
    busy = Job.objects.filter(state=State.RUNNING).values("queue")
    waiting = Job.objects.filter(state=State.QUEUED, sent__lt=now - _RESEND_AFTER)
    for job in waiting.exclude(queue__in=busy).order_by("created")[: 10 * len(Queue)]:
        if waiting.filter(pk=job.pk).update(sent=now):
            services.send(job)
