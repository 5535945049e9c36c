"""Stored files. All go through Django's storage API, under names that say nothing."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from django.apps import apps
from django.core.files.base import File
from django.core.files.storage import FileSystemStorage
from django.db.models import FileField, Model
from django.db.models.fields.files import FieldFile
from django.http import FileResponse, Http404
from django.utils.deconstruct import deconstructible


class SyncedStorage(FileSystemStorage):
    """A folder in which a file is on the disk once `save` returns, and so before its row is."""

    def save(self, name: str | None, content: IO[Any], max_length: int | None = None) -> str:
        name = super().save(name, content, max_length)
        with Path(self.path(name)).open("r+b") as file:
            os.fsync(file.fileno())
        if os.name == "posix":  # elsewhere a folder cannot be opened
            for folder in Path(name).parents:  # each may be new, and holds the next one's name
                descriptor = os.open(self.path(str(folder)), os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)
        return name


@deconstructible
class RandomName:
    """Names a stored file at random, under a folder for its kind."""

    PATTERN = r"\w+/([0-9a-f]{2})/\1[0-9a-f]{30}(\.\w+)?"

    def __init__(self, folder: str, suffix: str = "") -> None:
        self.folder, self.suffix = folder, suffix

    def __call__(self, instance: Model, filename: str) -> str:
        name = uuid.uuid4().hex
        return f"{self.folder}/{name[:2]}/{name}{self.suffix}"


@dataclass(frozen=True)
class Reference:
    """A row's reference to a stored file."""

    model: type[Model]
    pk: int
    name: str

    def __str__(self) -> str:
        return f"{self.model._meta.verbose_name} {self.pk} ({self.name})"


def references() -> list[Reference]:
    """List every stored file that a row names."""
    return [
        Reference(model, pk, name)
        for model in apps.get_models()
        for field in model._meta.fields
        if isinstance(field, FileField)
        for pk, name in model._base_manager.values_list("pk", field.name)
        if name
    ]


def opened(file: FieldFile) -> File:
    """Open a stored file with a handle of its own, so that threads do not share one."""
    return file.storage.open(file.name or "")


def read(file: FieldFile) -> bytes:
    with opened(file) as source:
        return bytes(source.read())


@contextmanager
def local_copy(file: FieldFile) -> Iterator[Path]:
    """Copy a stored file to a temporary path, for libraries that want one."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "copy")
        with opened(file) as source, path.open("wb") as target:
            shutil.copyfileobj(source, target)
        yield path


def respond(file: FieldFile, content_type: str = "image/jpeg", filename: str = "") -> FileResponse:
    """Send a stored file; as a download if `filename` is given."""
    if not file:
        raise Http404
    return FileResponse(
        opened(file), content_type=content_type, as_attachment=bool(filename), filename=filename
    )
