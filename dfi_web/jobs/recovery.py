"""Resuming what a dead worker or a lost message left behind."""

from datetime import timedelta

from django.db.models import F, QuerySet
from django.utils import timezone

from dfi_web.jobs import services, workers
from dfi_web.jobs.models import SILENCE, Job, State, Worker

MAX_CRASHES = 3
DIED = f"Its worker died {MAX_CRASHES} times. The machine may be short of memory."
_RESEND_AFTER = timedelta(seconds=10)


def release(running: QuerySet[Job], crash: str = "") -> None:
    """Put these jobs back in their queues, or end them.

    `crash` is the error for a job that has had too many. An orderly shutdown is none.
    """
    for job in running.filter(state=State.RUNNING):
        row = running.filter(pk=job.pk, state=State.RUNNING, claims=job.claims)
        if job.cancel_requested:
            services.end(row, State.CANCELLED)
        elif crash and job.crashes + 1 >= MAX_CRASHES:
            services.end(row, State.FAILED, error=crash)
        elif row.update(
            state=State.QUEUED, crashes=F("crashes") + int(bool(crash)), sent=timezone.now()
        ):
            services.send(job)


def sweep() -> None:
    now = timezone.now()
    release(Job.objects.filter(heartbeat__lt=now - SILENCE), DIED)
    Worker.objects.filter(seen__lt=now - SILENCE).delete()
    # A job that waits beside an idle worker has lost its message. A repeat does no harm.
    waiting = Job.objects.filter(state=State.QUEUED, sent__lt=now - _RESEND_AFTER)
    for queue in workers.queues():
        if queue.workers > queue.running:
            for job in waiting.filter(queue=queue.name).order_by("created")[:100]:
                if waiting.filter(pk=job.pk).update(sent=now):
                    services.send(job)
