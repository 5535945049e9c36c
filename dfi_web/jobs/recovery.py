"""Resuming what a dead worker or a lost message left behind."""

from datetime import timedelta

from django.db.models import QuerySet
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
        else:
            crashes = job.crashes + 1 if crash else job.crashes
            if row.update(state=State.QUEUED, crashes=crashes, sent=timezone.now()):
                services.send(job)


def sweep() -> None:
    """Release the jobs of silent workers, and send again the messages that were lost."""
    silent_since = timezone.now() - SILENCE
    release(Job.objects.filter(heartbeat__lt=silent_since), DIED)
    Worker.objects.filter(seen__lt=silent_since).delete()
    for queue in workers.queues():
        has_idle_worker = queue.workers > queue.running
        if has_idle_worker:
            _resend(queue.name)


def _resend(queue: str) -> None:
    """Send the jobs that have waited too long beside an idle worker. A repeat does no harm."""
    now = timezone.now()
    overdue = Job.objects.filter(queue=queue, state=State.QUEUED, sent__lt=now - _RESEND_AFTER)
    for job in overdue.order_by("created")[:100]:
        if overdue.filter(pk=job.pk).update(sent=now):
            services.send(job)
