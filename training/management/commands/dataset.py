"""`dfi dataset`: import, list, export or disguise the site's data sets."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.files.base import File
from django.core.management.base import BaseCommand, CommandError

from accounts.models import User
from dfi_web.jobs.models import Job
from identification.management import foreground
from training.models import Dataset
from training.services import datasets


class Command(BaseCommand):
    """Works on the site's data sets, running any job in this process."""

    help = "Import, list, export or disguise the site's data sets."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the four actions and their arguments."""
        foreground.add_user_argument(parser)
        actions = parser.add_subparsers(dest="action", required=True)
        add = actions.add_parser(
            "import", help="import a folder, a zip, or one COCO or CSV file with its photos"
        )
        add.add_argument("source", type=Path)
        add.add_argument("--name", default="")
        add.add_argument("--licence", default="", help="the data's terms, which its models carry")
        add.add_argument("--folders-are-people", action="store_true")
        actions.add_parser("list", help="list the data sets and their numbers")
        export = actions.add_parser("export", help="write a zip with the photos and COCO keypoints")
        export.add_argument("number", type=int)
        export.add_argument("zip", type=Path)
        build = actions.add_parser("disguise", help="build the paper's two sets from a data set")
        build.add_argument("number", type=int)
        build.add_argument("--size", type=int, default=2000)
        build.add_argument("--seed", type=int, default=0)

    def handle(self, *args: Any, action: str, **options: Any) -> None:
        """Do the action, then print the data sets that it concerned."""
        user = foreground.acting_user(options)
        if action == "export":
            dataset = _numbered(options["number"])
            with options["zip"].open("wb") as file:
                datasets.export_coco(user, dataset, file)
            return
        shown = list(Dataset.objects.all())
        if action != "list":
            shown = _start(user, action, options)
            for job in Job.objects.filter(
                pk__in=[dataset.job_id for dataset in shown if dataset.job_id]
            ):
                foreground.run_here(job)
        for dataset in Dataset.objects.filter(pk__in=[dataset.pk for dataset in shown]):
            for name, why in dataset.skipped if action == "import" else []:
                self.stdout.write(f"Skipped {name}: {why}")
            self.stdout.write(
                f"Data set {dataset.pk}, {dataset}: {dataset.images.count():,} images"
            )


def _numbered(number: int) -> Dataset:
    if dataset := Dataset.objects.filter(pk=number).first():
        return dataset
    raise CommandError(f"There is no data set {number}. See `dfi dataset list`.")


def _start(user: User, action: str, options: dict[str, Any]) -> list[Dataset]:
    if action == "disguise":
        return datasets.build_disguised(
            user, _numbered(options["number"]), options["size"], options["seed"], dispatch=False
        )
    source: Path = options["source"]
    details = {name: options[name] for name in ("name", "licence", "folders_are_people")}
    if not source.exists():
        raise CommandError(f"{source} does not exist.")
    if source.suffix.lower() != ".zip":
        return [datasets.import_from(user, source, **details, dispatch=False)]
    with source.open("rb") as file:
        return [datasets.import_from(user, File(file, source.name), **details, dispatch=False)]
