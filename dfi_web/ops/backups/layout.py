"""What a backup holds, and under which names."""

from dataclasses import dataclass, field

from django.apps.registry import Apps
from django.db.models import Model

FORMAT = 1
MANIFEST = "manifest.json"
FILES = "files/"
_APPS = ("accounts", "identification", "jobs", "knox", "training")
# These describe the running processes. PeriodicTask is called Chore in the backups of 0.1.0.
_LEFT_OUT = ("jobs.Worker", "jobs.PeriodicTask", "jobs.Chore")


@dataclass(frozen=True)
class Manifest:
    format: int
    migrations: list[tuple[str, str]]  # the app and name of each that had been applied, in order
    sequences: dict[str, int] | None = None  # the last id that each table gave out; none in 0.1.0
    missing: list[str] = field(default_factory=list)  # files that the storage had lost


def tables(registry: Apps) -> list[type[Model]]:
    """List the models to back up, with the tables that join two others."""
    return [
        model
        for model in registry.get_models(include_auto_created=True)
        if model._meta.app_label in _APPS and model._meta.label not in _LEFT_OUT
    ]


def rows_name(model: type[Model]) -> str:
    return f"tables/{model._meta.label_lower}.jsonl"
