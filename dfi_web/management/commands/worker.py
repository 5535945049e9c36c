import os
import warnings
from argparse import ArgumentParser
from typing import Any

from celery.exceptions import SecurityWarning
from django.core.management.base import BaseCommand

from dfi_web.jobs.models import Queue


class Command(BaseCommand):
    help = "Run a worker. `dfi serve` starts one for each queue by itself."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--queue", choices=Queue.values, required=True)
        parser.add_argument(
            "--supervised", action="store_true", help="end when standard input closes"
        )

    def handle(self, *args: Any, queue: str, supervised: bool, **options: Any) -> None:
        os.environ["CELERY_SKIP_CHECKS"] = "1"
        from dfi_web.celery import app
        from dfi_web.jobs import broker, supervisor

        if supervised:
            supervisor.exit_with_supervisor()
        broker.poll_every(0.03 if queue == Queue.SEARCH else 0.3)
        if queue != Queue.SEARCH and hasattr(os, "nice"):
            os.nice(10)  # searches come first

        from identification.work import warm

        warm.watch()
        if queue == Queue.SEARCH:
            warm.up()
        # Its advice to root names an option that `dfi worker` does not have.
        warnings.simplefilter("ignore", SecurityWarning)
        # The solo pool: forking breaks CUDA and OpenMP.
        app.Worker(
            queues=[queue],
            pool="solo",
            concurrency=1,
            quiet=True,
            loglevel="ERROR",
            without_gossip=True,
            without_mingle=True,
            without_heartbeat=True,
        ).start()
