"""Reading a job's uploads as probes. It runs in threads, so nothing here touches the database."""

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from django.db.models.fields.files import FieldFile

from dfi import probes
from dfi.errors import ImageError
from dfi.media import clips, images
from dfi.pipeline import Pipeline
from dfi.probes import Probe
from dfi.runtime.progress import Progress
from dfi_web.common import storage
from identification.models import Search

GONE = "The file is gone."


@dataclass(frozen=True)
class ReadProbe:
    """A search's probe, with the picture to store if it is to be kept."""

    probe: Probe
    jpeg: bytes | None


def contents(files: Sequence[FieldFile]) -> list[bytes]:
    """Read the files that are worked on together, once there is room for them."""
    try:
        sizes = [file.size for file in files]
        clips.check_burst(sizes)
        images.reserve_for_file(sum(sizes))
        return [storage.read(file) for file in files]
    except FileNotFoundError:
        raise ImageError(GONE) from None


def of_search(
    pipeline: Pipeline, row: Search, files: Sequence[FieldFile], progress: Progress
) -> ReadProbe:
    """Read a search's photo, video or burst."""
    encoded = contents(files)
    try:
        probe = probes.read(pipeline, encoded, progress).as_one_picture()
    except ImageError:
        if row.burst_files:
            _blame_a_file(list(zip(row.burst_files, encoded, strict=True)), progress)
        raise
    stored = images.reduced(probe.pixels, images.STORED_SIDE)
    jpeg = images.to_jpeg(stored, quality=92) if row.keep_photo else None
    return ReadProbe(replace(probe, shown=dict.fromkeys(probe.shown, stored)), jpeg)


def _blame_a_file(burst: list[tuple[str, bytes]], progress: Progress) -> None:
    """Raise an error that names the file which spoils a burst, if it is any one file's fault."""
    pixels = 0
    for name, data in burst:
        with _naming(name):
            pixels += images.pixel_count(io.BytesIO(data))
    if pixels > clips.MAX_PIXELS:
        return
    shapes = set()
    for name, data in burst:
        progress(1, "Looking for the bad file")
        with _naming(name):
            shapes.add(images.as_pixels(data).shape)
            if len(shapes) > 1:
                raise ImageError(f"Its size is not that of {burst[0][0]}, as a burst needs.")


@contextmanager
def _naming(file: str) -> Iterator[None]:
    try:
        yield
    except ImageError as error:
        raise ImageError(f"{file}: {error}") from None
