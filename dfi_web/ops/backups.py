"""The whole site as one zip: a manifest, every table's rows, and every stored file."""

import io
import json
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core import serializers
from django.core.exceptions import ValidationError
from django.core.files.base import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.core.management.color import no_style
from django.core.serializers import python
from django.core.serializers.json import DjangoJSONEncoder
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import FileField, Model

from accounts import audit
from accounts.models import Action

FORMAT = 1
_APPS = ("accounts", "identification", "jobs", "knox", "training")
_PASSING = ("jobs.Worker", "jobs.Chore")  # which describe the running processes
_ATTEMPTS = 5


class _Encoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        """Django's own drops a time's microseconds."""
        return value.isoformat() if isinstance(value, datetime) else super().default(value)


def _tables(registry: Any) -> list[type[Model]]:
    """With the tables that join two others, so that no row needs another to be there first."""
    return [
        model
        for model in registry.get_models(include_auto_created=True)
        if model._meta.app_label in _APPS and model._meta.label not in _PASSING
    ]


@contextmanager
def _snapshot() -> Iterator[None]:
    """Reads that all see one moment, and keep no writer waiting."""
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


def write(path: Path) -> None:
    """Files never change, so the rows of one moment and the files that they name are consistent."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        aside = Path(folder, "backup")
        for attempt in range(1, _ATTEMPTS + 1):
            try:
                _write(aside, Path(folder))
                break
            except FileNotFoundError:  # its row was deleted after the snapshot began
                if attempt == _ATTEMPTS:
                    raise
        aside.replace(path)
    audit.record(None, Action.EXPORTED, "backup")


def _write(path: Path, scratch: Path) -> None:
    names: set[str] = set()
    with zipfile.ZipFile(path, "w") as archive, _snapshot():
        applied = MigrationExecutor(connection).loader.applied_migrations
        archive.writestr(
            "manifest.json", json.dumps({"format": FORMAT, "migrations": sorted(applied)})
        )
        for model in _tables(apps):
            fields = [field.name for field in model._meta.concrete_fields]
            files = [
                field.name for field in model._meta.concrete_fields if isinstance(field, FileField)
            ]
            with (scratch / "rows").open("w", encoding="utf-8") as out:
                rows = model._base_manager.order_by("pk").iterator()
                serializers.serialize("jsonl", rows, stream=out, fields=fields, cls=_Encoder)
            archive.write(
                scratch / "rows", f"tables/{model._meta.label_lower}.jsonl", zipfile.ZIP_DEFLATED
            )
            # A table's files are copied at once: uploads and checkpoints are soon deleted.
            for name in {
                name
                for field in files
                for name in model._base_manager.values_list(field, flat=True)
            } - names:
                if name:
                    with (
                        default_storage.open(name) as source,
                        archive.open(f"files/{name}", "w", force_zip64=True) as target,
                    ):
                        shutil.copyfileobj(source, target)
                    names.add(name)


def restore(path: Path) -> None:
    """Rows are loaded into the tables as they were then, and migrated from there."""
    if connection.introspection.table_names():
        raise ValidationError(
            "Restoring needs an empty data folder and database. Set DFI_DATA_DIR to a new folder."
        )
    try:
        with zipfile.ZipFile(path) as archive:
            migrations = _checked(archive)
            for name in archive.namelist():
                if name.startswith("files/") and not default_storage.exists(
                    stored := name.removeprefix("files/")
                ):
                    with archive.open(name) as source:
                        default_storage.save(stored, File(source))
            _load(archive, MigrationExecutor(connection).migrate(migrations).apps)
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValidationError(f"{path} is not a DFI backup, or is damaged.") from error
    call_command("migrate", verbosity=0, skip_checks=True)
    audit.record(None, Action.ADMINISTERED, "restored from a backup")


def _checked(archive: zipfile.ZipFile) -> list[Any]:
    """Each app's last migration at the time of the backup."""
    manifest = json.loads(archive.read("manifest.json"))
    known = MigrationExecutor(connection).loader.graph.nodes
    if manifest["format"] > FORMAT or any(
        tuple(key) not in known for key in manifest["migrations"]
    ):
        raise ValidationError("This backup comes from a newer DFI. Upgrade first.")
    if archive.testzip():
        raise zipfile.BadZipFile
    return list(dict(manifest["migrations"]).items())


@transaction.atomic
def _load(archive: zipfile.ZipFile, registry: Any) -> None:
    class Rows(python.Deserializer):
        _get_model_from_node = staticmethod(registry.get_model)

    tables = _tables(registry)
    for model in tables:
        with archive.open(f"tables/{model._meta.label_lower}.jsonl") as file:
            for row in Rows(map(json.loads, io.TextIOWrapper(file, "utf-8"))):
                row.save(force_insert=True)
    with connection.cursor() as cursor:
        for statement in connection.ops.sequence_reset_sql(no_style(), tables):
            cursor.execute(statement)
