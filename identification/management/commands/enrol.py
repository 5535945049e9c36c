"""`dfi enrol`: enrolling a folder of people from a terminal."""

from argparse import ArgumentParser
from collections import Counter
from datetime import date
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand

from identification.files import names
from identification.management import foreground
from identification.models import NamedGallery
from identification.services import enrolment, subjects


class Command(BaseCommand):
    """Imports a folder in this process, and reports on its files."""

    help = "Enrol a folder that holds one folder a person. Safe to repeat."

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Declare the folder, the consent and the gallery."""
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
        foreground.add_user_argument(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        """Run the import, then print each file's message and the totals."""
        user = foreground.acting_user(options)
        consent = subjects.Consent(
            consent_purpose=options["purpose"],
            consent_until=options["until"],
            may_train=options["may_train"],
        )
        galleries = []
        if name := options["gallery"]:
            existing = NamedGallery.objects.filter(key=names.key(name)).first()
            galleries.append(existing or subjects.save_gallery(user, name))
        job = enrolment.import_people(user, options["folder"], consent, galleries, dispatch=False)
        foreground.run_here(job)
        for row in job.enrolments.exclude(message=""):
            self.stdout.write(f"{row.file}: {row.message}")
        counts = Counter(row.get_state_display() for row in job.enrolments.all())
        totals = [f"{state.rstrip('?')}: {count}" for state, count in counts.items()]
        self.stdout.write("; ".join(totals))
