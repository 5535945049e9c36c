from argparse import ArgumentParser
from typing import Any

from django.core.management.base import BaseCommand
from rich import box
from rich.table import Column, Table

from identification import terminal


class Command(BaseCommand):
    help = "Find the 14 keypoints of each face. Needs no database and stores nothing."
    requires_system_checks = []

    def add_arguments(self, parser: ArgumentParser) -> None:
        terminal.add_arguments(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        pipeline = terminal.standalone_pipeline(options, len(options["photos"]))
        terminal.report(pipeline, options, lambda tracks: [{} for _ in tracks], _table)


def _table(face: terminal.Json) -> Table:
    numbers = (Column(axis, justify="right") for axis in "xy")
    table = Table("", "Point", *numbers, "Hidden", box=box.SIMPLE_HEAD)
    for number, point in enumerate(face["keypoints"], 1):
        hidden = {True: "yes", False: "", None: "?"}[point["hidden"]]
        table.add_row(f"P{number}", point["name"], f"{point['x']:.1f}", f"{point['y']:.1f}", hidden)
    return table
