"""What `dfi serve` does on a timer."""

import logging
import shutil
import threading
import time
from collections.abc import Callable
from datetime import timedelta

from django.apps import apps
from django.conf import settings
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import connection
from django.db.models import FileField
from django.utils import timezone

from dfi_web.jobs import broker, recovery
from identification.services import erasure, serving

logger = logging.getLogger(__name__)


def stored_names() -> set[str]:
    """Every file that a row refers to."""
    return {
        name
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, FileField)
        for name in model._base_manager.values_list(field.name, flat=True)
        if name
    }


def delete_orphans(older_than: timedelta = timedelta(hours=1)) -> None:
    """Files whose row was never committed, because a process was killed between the two."""
    before, wanted = timezone.now() - older_than, stored_names()
    folders = [""] if default_storage.exists("") else []
    while folders:
        folder = folders.pop()
        subfolders, files = default_storage.listdir(folder)
        folders += [f"{folder}{name}/" for name in subfolders]
        for name in {folder + file for file in files} - wanted:
            if default_storage.get_modified_time(name) < before:
                default_storage.delete(name)


def _clear_scratch() -> None:
    for path in (settings.DATA_DIR / "tmp").iterdir():
        if time.time() - path.stat().st_mtime > 24 * 3600:
            shutil.rmtree(path) if path.is_dir() else path.unlink()


_CHORES: list[tuple[float, list[Callable[[], object]]]] = [
    (3, [recovery.sweep, serving.keep_current]),
    (600, [serving.fetch_models]),  # in a thread of its own, since a download may hang
    (600, [broker.tidy, erasure.expire]),
    (3600, [delete_orphans, _clear_scratch, lambda: call_command("clearsessions")]),
]


def start(stop: threading.Event) -> None:
    def repeat(seconds: float, chores: list[Callable[[], object]]) -> None:
        while not stop.is_set():
            for chore in chores:
                try:
                    chore()
                except Exception:
                    logger.exception("Housekeeping failed")
                    connection.close()
            stop.wait(seconds)

    for schedule in _CHORES:
        threading.Thread(target=repeat, args=schedule, daemon=True).start()
