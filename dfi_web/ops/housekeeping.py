"""What `dfi serve` and `dfi worker` do on a timer."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import timedelta
from functools import partial

from django.apps import apps
from django.core.files.storage import default_storage
from django.core.management import call_command
from django.db import OperationalError, connection
from django.db.migrations.recorder import MigrationRecorder
from django.db.models import FileField
from django.utils import timezone

from dfi_web.common import datadir, storage
from dfi_web.jobs import broker, recovery
from dfi_web.jobs.models import PeriodicTask
from identification import serving
from identification.services import erasure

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


def files_under(folder: str = "") -> Iterator[str]:
    with suppress(FileNotFoundError):
        subfolders, files = default_storage.listdir(folder)
        yield from (folder + name for name in files)
        for name in subfolders:
            yield from files_under(f"{folder}{name}/")


def delete_orphans(older_than: timedelta = timedelta(hours=1)) -> None:
    """Files whose row was never committed, because a process was killed between the two.

    Files from before this database are another's: a wrong DFI_DATABASE_URL must cost no photo.
    """
    born = MigrationRecorder.Migration.objects.earliest("applied").applied
    before, wanted = timezone.now() - older_than, stored_names()
    for name in files_under():
        if name not in wanted and re.fullmatch(storage.RandomName.PATTERN, name):
            with suppress(FileNotFoundError):
                if born < default_storage.get_modified_time(name) < before:
                    default_storage.delete(name)


def is_my_turn(name: str, seconds: float) -> bool:
    now = timezone.now()
    if PeriodicTask.objects.get_or_create({"due": now}, name=name)[0].due > now:
        return False
    return bool(
        PeriodicTask.objects.filter(name=name, due__lte=now).update(due=now + timedelta(0, seconds))
    )


Work = Callable[[], object]
# Seconds between rounds. Each row has a thread, since a download or a listing may hang.
_ON_EACH_MACHINE: list[tuple[float, Work]] = [
    (5, datadir.clear_scratch),
    (600, serving.fetch_models),
    (600, broker.tidy),
]
_ONCE: dict[str, tuple[float, Work]] = {
    "sweep": (3, recovery.sweep),
    "re-index": (3, serving.keep_current),
    "expiry": (600, erasure.expire),
    "orphans": (3600, delete_orphans),
    "sessions": (3600, partial(call_command, "clearsessions")),
}


def start(stop: threading.Event) -> None:
    def repeat(seconds: float, work: Work) -> None:
        while not stop.is_set():
            try:
                work()
            except OperationalError as error:
                logger.warning("Housekeeping lost the database: %s", error)
            except Exception:
                logger.exception("Housekeeping failed")
            finally:
                connection.close()
            stop.wait(seconds)

    def in_turn(name: str, seconds: float, work: Work) -> None:
        if is_my_turn(name, seconds):
            work()

    shared = [
        (max(3, s / 10), partial(in_turn, name, s, work)) for name, (s, work) in _ONCE.items()
    ]
    for schedule in _ON_EACH_MACHINE + shared:
        threading.Thread(target=repeat, args=schedule, daemon=True).start()
