"""`dfi keypoints`."""

from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand
from rich import box
from rich.table import Column, Table

from dfi import Face, api
from identification import terminal

_HIDDEN = {True: "yes", False: "", None: "?"}


class Command(BaseCommand):
    """Prints the keypoints of each face."""

    help = "Find the 14 keypoints of each face. Needs no database and stores nothing."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the probes and the forms of output."""
        terminal.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        """Find the faces of each probe."""
        files = terminal.probe_files(options)
        pipeline = terminal.standalone_pipeline(options)
        terminal.Report(pipeline, api.faces_of, _table, Face.to_dict).run(files, options)


def _table(face: Face) -> Table:
    numbers = (Column(axis, justify="right") for axis in "xy")
    table = Table("", "Point", *numbers, "Hidden", box=box.SIMPLE_HEAD)
    for number, point in enumerate(face.keypoints, 1):
        x, y = f"{point.x:.1f}", f"{point.y:.1f}"
        table.add_row(f"P{number}", point.name, x, y, _HIDDEN[point.hidden])
    return table
