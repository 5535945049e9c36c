"""Writing a backup while the site is in use.

Stored files never change, but they are deleted with their rows. So the files are copied first.
Then a snapshot of the database is taken, and the few that it names besides are copied. If one of
those has gone meanwhile, the snapshot is out of date, and another is taken.
"""

import io
import json
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core import serializers
from django.core.files.storage import default_storage
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader

from accounts import audit
from accounts.models import Action
from dfi_web.common import sqlite, storage
from dfi_web.common.storage import Reference
from dfi_web.jobs.models import Attachment
from dfi_web.ops import sequences
from dfi_web.ops.backups import layout

_SNAPSHOTS = 10  # at most; what is gone from the last is reported as missing


def write(path: Path) -> list[str]:
    """Write a backup, and return a line for each file that a row names but the storage lacks."""
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        aside = Path(scratch, "backup")
        with zipfile.ZipFile(aside, "w") as archive:
            missing = _fill(archive, _Copies(Path(scratch, "files")))
        with aside.open("r+b") as file:
            os.fsync(file.fileno())
        aside.replace(path)
    audit.record(None, Action.EXPORTED, "backup")
    if connection.vendor == "sqlite":
        sqlite.empty_log()  # which an erasure could not do while the snapshot was open
    return missing


class _Copies:
    """Stored files, kept aside until it is known which of them the backup's rows name."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.copied: set[str] = set()
        self.absent: set[str] = set()

    def add(self, references: Iterable[Reference]) -> list[Reference]:
        """Copy the files that have not been tried yet, and return those that are not there."""
        untried = [one for one in references if not self._was_tried(one.name)]
        for reference in untried:
            self._copy(reference.name)
        return [reference for reference in untried if reference.name in self.absent]

    def _was_tried(self, name: str) -> bool:
        return name in self.copied or name in self.absent

    def _copy(self, name: str) -> None:
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with default_storage.open(name) as source, path.open("wb") as target:
                shutil.copyfileobj(source, target)
        except Exception:  # S3 has errors of its own for a file that goes while it is read
            if default_storage.exists(name):
                raise
            self.absent.add(name)
        else:
            self.copied.add(name)

    def move_into(self, archive: zipfile.ZipFile, names: set[str]) -> None:
        for name in sorted(names & self.copied):
            archive.write(self.folder / name, layout.FILES + name)
            (self.folder / name).unlink()


def _fill(archive: zipfile.ZipFile, copies: _Copies) -> list[str]:
    copies.add(storage.references())
    for number in range(1, _SNAPSHOTS + 1):
        with _snapshot():
            references = storage.references()
            just_deleted = _without_uploads(copies.add(references))
            if not just_deleted or number == _SNAPSHOTS:
                _write_rows(archive)
                break
    copies.move_into(archive, {reference.name for reference in references})
    missing = [str(one) for one in _without_uploads(references) if one.name in copies.absent]
    applied = MigrationLoader(connection).applied_migrations
    manifest = layout.Manifest(
        format=layout.FORMAT,
        migrations=sorted(applied),
        sequences=sequences.read(),
        missing=missing,
    )
    archive.writestr(layout.MANIFEST, json.dumps(asdict(manifest)))
    return missing


def _without_uploads(references: list[Reference]) -> list[Reference]:
    """Leave out uploads. On a busy site one has always just gone, since its job has ended."""
    return [reference for reference in references if reference.model is not Attachment]


@contextmanager
def _snapshot() -> Iterator[None]:
    """Make all reads see one moment, and keep no writer waiting."""
    if connection.vendor == "sqlite":
        connection.cursor().execute("BEGIN DEFERRED")  # Django's would take the write lock
        try:
            yield
        finally:
            connection.cursor().execute("ROLLBACK")
    else:
        with transaction.atomic():
            connection.cursor().execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY")
            yield


class _Encoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        """Keep a time's microseconds, which Django's own encoder drops."""
        return value.isoformat() if isinstance(value, datetime) else super().default(value)


def _write_rows(archive: zipfile.ZipFile) -> None:
    for model in layout.tables(apps):
        fields = [field.name for field in model._meta.concrete_fields]
        rows = model._base_manager.order_by("pk").iterator()
        entry = zipfile.ZipInfo(layout.rows_name(model))
        entry.compress_type = zipfile.ZIP_DEFLATED
        with (
            archive.open(entry, "w", force_zip64=True) as file,
            io.TextIOWrapper(file, "utf-8") as text,
        ):
            serializers.serialize("jsonl", rows, stream=text, fields=fields, cls=_Encoder)
