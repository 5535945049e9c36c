from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management import call_command
from django.core.management.base import BaseCommand, CommandError
from django.db import connection

from dfi_web.ops.backups import writing


class Command(BaseCommand):
    help = "Write the database and every stored file to one zip. The site may be running."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("archive", type=Path)

    def handle(self, *args: Any, archive: Path, **options: Any) -> None:
        if not connection.introspection.table_names():
            raise CommandError(f"There is no site in {settings.DATA_DIR}.")
        call_command("migrate", verbosity=0, skip_checks=True)
        for file in writing.write(archive):
            self.stderr.write(f"Missing from the storage, and so from the backup: {file}")
        self.stdout.write(f"Wrote {archive}. It holds faces and password hashes: keep it private.")
