from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import BaseCommand

from dfi_web.ops.backups import restoring


class Command(BaseCommand):
    help = "Fill an empty data folder and database from a backup."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("archive", type=Path)

    def handle(self, *args: Any, archive: Path, **options: Any) -> None:
        for file in restoring.restore(archive):
            self.stderr.write(f"Missing from the backup: {file}")
        self.stdout.write(f"Restored into {settings.DATA_DIR}. Start the site with `dfi serve`.")
