"""Stored files. All go through Django's storage API, under names that say nothing."""

import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.core.files.base import File
from django.db.models import Model
from django.db.models.fields.files import FieldFile
from django.http import FileResponse, Http404
from django.utils.deconstruct import deconstructible


@deconstructible
class RandomName:
    """Names a stored file at random, under a folder for its kind."""

    PATTERN = r"\w+/([0-9a-f]{2})/\1[0-9a-f]{30}(\.\w+)?"

    def __init__(self, folder: str, suffix: str = "") -> None:
        self.folder, self.suffix = folder, suffix

    def __call__(self, instance: Model, filename: str) -> str:
        name = uuid.uuid4().hex
        return f"{self.folder}/{name[:2]}/{name}{self.suffix}"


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
