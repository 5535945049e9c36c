"""Commands that do the site's work from a terminal, whether or not the site is running."""

import threading
from argparse import ArgumentParser
from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandError
from django.db import connection

from accounts.models import Role, User
from dfi.runtime.terminal import progress_bar
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job, State


def add_user_argument(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--user", help="whom to record as having done this (default: the first administrator)"
    )


def acting_user(options: dict[str, Any]) -> User:
    call_command("migrate", verbosity=0, skip_checks=True)
    users = User.objects.filter(is_active=True).order_by("pk")
    user = (
        users.filter(username=options["user"])
        if options["user"]
        else users.filter(role=Role.ADMINISTRATOR)
    )
    if not user:
        raise CommandError("No such user. Run `dfi serve` and create the first administrator.")
    return user[0]


def run_here(job: Job) -> None:
    """Run an unsent job in this process, which may see files that no worker does."""
    from dfi_web.celery import app
    from identification.serving.binding import bind_tasks
    from identification.serving.cache import IndexCache

    bind_tasks(IndexCache())

    def work() -> None:
        app.tasks[job.task].run(str(job.pk))
        connection.close()

    threading.Thread(target=work, daemon=True).start()
    with progress_bar() as bar:
        line = bar.add_task("Starting", total=1)
        try:
            while jobs.wait(job, 0.3).is_open:
                bar.update(line, completed=job.progress, description=job.message or "Working")
        except KeyboardInterrupt:
            jobs.end(Job.objects.filter(pk=job.pk), State.CANCELLED)
            raise
    if job.state != State.DONE:
        raise CommandError(job.why_unfinished)
