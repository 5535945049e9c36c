from argparse import ArgumentParser, Namespace
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from training.engine.cli import COMMANDS


def engine_command(name: str) -> type[BaseCommand]:
    """One of the engine's commands as one of `dfi`'s. They work on files and need no database."""
    command = COMMANDS[name]

    class Command(BaseCommand):
        help = command.help
        requires_system_checks = []

        def add_arguments(self, parser: ArgumentParser) -> None:
            command.add_arguments(parser)

        def handle(self, *args: Any, **options: Any) -> None:
            options |= {
                "device": options["device"] or settings.DEVICE,
                "model_dir": settings.MODEL_DIR,
                "recogniser": settings.RECOGNISER,
            }
            command(Namespace(**options))

    return Command
