"""`dfi enrol`: enrolling a folder of people from a terminal."""

from argparse import ArgumentParser
from collections import Counter
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.base import File
from django.core.management.base import BaseCommand, CommandError

from accounts.models import User
from dfi_web.jobs.models import Job
from identification.files import names
from identification.files.archives import CODE_PAGES
from identification.files.layouts import Layout
from identification.management import foreground
from identification.models import EnrolmentState, Import, NamedGallery, Standing
from identification.services import imports, subjects
from identification.services.subjects import Consent


class Command(BaseCommand):
    """Imports a folder in this process, and reports on its files."""

    help = "Enrol a folder or zip with a folder or a photo for each person. Safe to repeat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the folder, the consent, the gallery and the choices of a preview."""
        parser.add_argument("folder", type=Path)
        parser.add_argument("--purpose", required=True, help="what these people agreed to")
        parser.add_argument(
            "--until",
            type=date.fromisoformat,
            metavar="YYYY-MM-DD",
            help="their consent's last day",
        )
        parser.add_argument(
            "--may-train", action="store_true", help="their photos may train models"
        )
        parser.add_argument("--gallery", help="a gallery to put them in")
        parser.add_argument(
            "--layout",
            choices=[layout.value for layout in Layout],
            default=Layout.DETECT,
            help="how photos are arranged",
        )
        parser.add_argument(
            "--code-page",
            choices=CODE_PAGES,
            default="",
            help="that of an older Windows zip's names",
        )
        parser.add_argument(
            "--preview", action="store_true", help="list what would change, and change nothing"
        )
        parser.add_argument(
            "--end-missing",
            action="store_true",
            help="end the consent of the subjects (in --gallery, if given) whom it lacks",
        )
        parser.add_argument(
            "--new",
            action="append",
            default=[],
            metavar="PLACE",
            help="enrol the person in doubt in this folder or file as a new subject",
        )
        foreground.add_user_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        """Plan the import, then print the plan, or else carry it out and print the report."""
        user = foreground.acting_user(options)
        source = _start_preview(user, options)
        try:
            foreground.run_here(source.job)
            source.refresh_from_db()
            if source.unused_columns:
                self.stdout.write(f"Columns not used: {', '.join(source.unused_columns)}")
            if options["preview"]:
                self._print_preview(source)
                return
            answers = _new_people(source, options["new"])
            job = imports.confirm(
                user, source, answers, all_missing_left=options["end_missing"], dispatch=False
            )
        finally:
            if source.is_preview:
                imports.discard(user, source)
        leavers = len(source.leavers)
        foreground.run_here(job)
        self._print_report(job)
        if options["end_missing"]:
            self.stdout.write(f"Consents ended: {leavers}")

    def _print_preview(self, source: Import) -> None:
        for entry in source.entries.exclude(standing=Standing.UNCHANGED).select_related("subject"):
            who = entry.subject or entry.person
            place = f" in {entry.person.place}" if entry.person.place else ""
            self.stdout.write(
                f"{entry.get_standing_display()}: {who}{place}. {entry.message}".strip()
            )
        missing = imports.missing(source)
        for subject in missing:
            self.stdout.write(f"Missing: {subject}")
        for row in source.job.enrolments.all():
            self.stdout.write(f"{row.file}: {row.message}")
        counts = imports.counts(source)
        totals = [f"{label}: {counts[value]}" for value, label in Standing.choices]
        self.stdout.write("; ".join([*totals, f"Missing: {len(missing)}"]))

    def _print_report(self, job: Job) -> None:
        for row in job.enrolments.exclude(message="").exclude(state=EnrolmentState.DUPLICATE):
            self.stdout.write(f"{row.file}: {row.message}")
        counts = Counter(row.get_state_display() for row in job.enrolments.all())
        totals = [f"{state.rstrip('?')}: {count}" for state, count in counts.items()]
        self.stdout.write("; ".join(totals))


def _start_preview(user: User, options: dict[str, Any]) -> Import:
    """Record the job that plans the import, for this process to run."""
    consent = Consent(
        consent_purpose=options["purpose"],
        consent_until=options["until"],
        may_train=options["may_train"],
    )
    galleries = []
    if name := options["gallery"]:
        galleries = list(NamedGallery.objects.filter(key=names.key(name)))
        if options["preview"] and not galleries:
            raise CommandError(f"There is no gallery {name} yet. Preview without --gallery.")
        galleries = galleries or [subjects.save_gallery(user, name)]
    start = partial(
        imports.start,
        user,
        consent=consent,
        galleries=galleries,
        preview=True,
        layout=options["layout"],
        code_page=options["code_page"],
        dispatch=False,
    )
    path: Path = options["folder"]
    if not path.is_file():
        return start(path).people_import
    with path.open("rb") as archive:
        return start(File(archive)).people_import


def _new_people(source: Import, places: list[str]) -> dict[int, int | None]:
    """Answer, for the people in doubt at these places, that they are new."""
    doubts = source.entries.filter(standing=Standing.IN_DOUBT)
    by_place = {names.key(entry.person.place): entry.pk for entry in doubts}
    if unknown := [place for place in places if names.key(place) not in by_place]:
        raise CommandError(f"Nobody at {unknown[0]} is in doubt. --preview lists those who are.")
    return {by_place[names.key(place)]: None for place in places}
