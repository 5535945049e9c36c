"""Files as they arrive, and as they are read back."""

import io
from collections.abc import Sequence
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models.fields.files import FieldFile

from dfi.errors import ImageError
from dfi.keypoints.points import Array
from dfi.media import images
from dfi.media.images import MAX_BYTES
from dfi_web.common import storage
from dfi_web.jobs.models import Queue

Upload = Any  # a Django File with a name and a size
_INTERACTIVE = 8  # files


def queue_for(files: Sequence[Upload]) -> Queue:
    """Choose the queue for these files, so that long work stays out of the way of searches."""
    return Queue.SEARCH if len(files) <= _INTERACTIVE else Queue.BATCH


def check(files: Sequence[Upload]) -> None:
    """Refuse an empty list of files, or one that holds a file over the size limit."""
    if not files:
        raise ValidationError({"photos": "Choose at least one photo."})
    if large := next((file for file in files if file.size > MAX_BYTES), None):
        raise ValidationError({"photos": f"{large.name} is larger than {MAX_BYTES // 2**20} MB."})


def stored_pixels(file: FieldFile) -> Array:
    """Decode a stored image, or raise ImageError."""
    try:
        return images.read(io.BytesIO(storage.read(file)))
    except FileNotFoundError:
        raise ImageError("The stored file is missing.") from None
