"""Restoring a backup: its rows go into the tables as they were then, and migrate from there."""

import json
import re
import zipfile
from collections import defaultdict
from itertools import islice
from pathlib import Path
from typing import Any

from django.apps.registry import Apps
from django.core.exceptions import ValidationError
from django.core.files.base import File
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import DateField, Max, Model

from accounts import audit
from accounts.models import Action
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Attachment, Job, State
from dfi_web.ops import sequences
from dfi_web.ops.backups import layout

_BATCH = 500
_NO_UPLOAD = "The site was restored from a backup that lacks this job's upload. Send it again."
# What the audit trail of 0.1.0 names by number, and the table of each in that release.
_AUDITED = {
    "subject": "identification_subject",
    "photo": "identification_photo",
    "search": "identification_search",
    "model": "identification_modelversion",
    "data set": "training_dataset",
    "study": "training_study",
    "token": "accounts_token",
}


def restore(path: Path) -> list[str]:
    """Fill an empty database and storage, and return a line for each file that the backup lacks."""
    if connection.introspection.table_names():
        raise ValidationError(
            "Restoring needs an empty data folder and database. Set DFI_DATA_DIR to a new folder."
        )
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = _checked_manifest(archive)
            _store_files(archive)
            registry = _create_tables(manifest)
            _load_rows(archive, registry)
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValidationError(f"{path} is not a DFI backup, or is damaged.") from error
    sequences.raise_to(_highest_ids(registry))
    sequences.raise_to(manifest.sequences or _highest_ids_mentioned(registry))
    call_command("migrate", verbosity=0, skip_checks=True)
    _fail_jobs_without_uploads()
    audit.record(None, Action.ADMINISTERED, "restored from a backup")
    return manifest.missing


def _checked_manifest(archive: zipfile.ZipFile) -> layout.Manifest:
    """Read the manifest, and refuse a backup that is damaged or too new."""
    given = json.loads(archive.read(layout.MANIFEST))
    known = MigrationExecutor(connection).loader.graph.nodes
    unknown = [key for key in given["migrations"] if tuple(key) not in known]
    if given["format"] > layout.FORMAT or unknown:
        raise ValidationError("This backup comes from a newer DFI. Upgrade first.")
    if archive.testzip():
        raise zipfile.BadZipFile
    return layout.Manifest(
        given["format"], given["migrations"], given.get("sequences"), given.get("missing", [])
    )


def _store_files(archive: zipfile.ZipFile) -> None:
    for entry in archive.namelist():
        name = entry.removeprefix(layout.FILES)
        if entry.startswith(layout.FILES) and not default_storage.exists(name):
            with archive.open(entry) as source:
                default_storage.save(name, File(source))


def _create_tables(manifest: layout.Manifest) -> Apps:
    """Migrate as far as the backup's site had, and return its models as they were then."""
    last_of_each_app = dict(manifest.migrations)
    return MigrationExecutor(connection).migrate(list(last_of_each_app.items())).apps


@transaction.atomic
def _load_rows(archive: zipfile.ZipFile, registry: Apps) -> None:
    """Insert every row. Foreign keys are checked at the end, so the order does not matter."""
    for model in layout.tables(registry):
        _keep_given_dates(model)
        with archive.open(layout.rows_name(model)) as lines:
            rows = (_row(model, json.loads(line)) for line in lines)
            while batch := list(islice(rows, _BATCH)):
                model._base_manager.bulk_create(batch)


def _keep_given_dates(model: type[Model]) -> None:
    """Stop a migration's copy of a model from stamping new rows with the present time."""
    for field in model._meta.concrete_fields:
        if isinstance(field, DateField):
            field.auto_now = field.auto_now_add = False


def _row(model: type[Model], record: dict[str, Any]) -> Model:
    """Build a row from its record in Django's JSON Lines format."""
    values = {}
    for field in model._meta.concrete_fields:
        value = record["pk"] if field.primary_key else record["fields"][field.name]
        values[field.attname] = field.to_python(value)
    return model(**values)


def _highest_ids(registry: Apps) -> dict[str, int]:
    return {
        model._meta.db_table: model._base_manager.aggregate(id=Max("pk"))["id"] or 0
        for model in layout.tables(registry)
        if model._meta.auto_field
    }


def _highest_ids_mentioned(registry: Any) -> dict[str, int]:
    """Find the ids of deleted rows in a backup without sequences, from what still names them."""
    highest: dict[str, int] = defaultdict(int)
    revisions = registry.get_model("identification", "Revision").objects
    highest[_AUDITED["subject"]] = revisions.aggregate(id=Max("subject"))["id"] or 0
    mention = re.compile(rf"\b({'|'.join(_AUDITED)}) ([0-9]{{1,15}})\b")
    details = registry.get_model("accounts", "Event").objects.values_list("detail", flat=True)
    for detail in details.iterator():
        for noun, number in mention.findall(detail):
            table = _AUDITED[noun]
            highest[table] = max(highest[table], int(number))
    return highest


def _fail_jobs_without_uploads() -> None:
    """End the jobs that finished, and deleted their uploads, while the backup was written."""
    lacking = {
        upload.job_id
        for upload in Attachment.objects.all()
        if not default_storage.exists(str(upload.file))
    }
    jobs.end(Job.objects.filter(pk__in=lacking), State.FAILED, error=_NO_UPLOAD)
