"""Files as they arrive, and as they are read back."""

import io
from collections.abc import Sequence
from itertools import accumulate
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models.fields.files import FieldFile

from dfi.errors import ImageError
from dfi.keypoints.points import Array
from dfi.media import formats, images
from dfi.media.images import MAX_BYTES
from dfi_web.common import storage
from dfi_web.jobs.models import Queue

Upload = Any  # a Django File with a name and a size
# Work is counted in megapixels. About eight photos from a phone are still a quick search.
_QUICK = 130
_A_PHOTO = 4  # what any photo costs, however small
_A_PHOTOS_MEGABYTE = 2
_A_VIDEO = 90
_A_VIDEOS_MEGABYTE = 20


def queue_for(files: Sequence[Upload]) -> Queue:
    """Choose the queue by what these files cost, so that long work keeps no search waiting."""
    is_slow = any(total > _QUICK for total in accumulate(map(_cost, files)))
    return Queue.BATCH if is_slow else Queue.SEARCH


def _cost(file: Upload) -> float:
    """Estimate a file's work from its size and its header. Only workers open a video."""
    megabytes: float = file.size / 10**6
    try:
        if formats.container(file.read(formats.HEAD)):
            return _A_VIDEO + _A_VIDEOS_MEGABYTE * megabytes
        file.seek(0)
        cost = _A_PHOTOS_MEGABYTE * megabytes
        if cost <= _QUICK:  # to open some formats is to read the whole file
            cost = max(cost, images.pixel_count(file) / 10**6)
        return _A_PHOTO + cost
    except ImageError:  # the worker will say what is wrong with it
        return _A_PHOTO
    finally:
        file.seek(0)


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
