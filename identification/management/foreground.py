"""Running a job in a command's own process, whether or not the site is running."""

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
    """Add the --user option, which `acting_user` reads."""
    parser.add_argument(
        "--user", help="whom to record as having done this (default: the first administrator)"
    )


def acting_user(options: dict[str, Any]) -> User:
    """Bring the database up to date, and return the user whom the command acts as."""
    call_command("migrate", verbosity=0, skip_checks=True)
    users = User.objects.filter(is_active=True).order_by("pk")
    if options["user"]:
        user = users.filter(username=options["user"]).first()
    else:
        user = users.filter(role=Role.ADMINISTRATOR).first()
    if user is None:
        raise CommandError("No such user. Run `dfi serve` and create the first administrator.")
    return user


def run_here(job: Job) -> None:
    """Run an undispatched job in this process, which may see files that no worker does."""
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
