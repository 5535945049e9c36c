"""The one way in for photos: any common format to upright 8-bit RGB."""

import io
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import Image, UnidentifiedImageError
from PIL.TiffImagePlugin import TiffImageFile

from dfi.errors import ImageError
from dfi.keypoints.points import Array
from dfi.media import formats, jpeg, upright
from dfi.media.pyramid import Pixels, Pyramid
from dfi.runtime import memory

MAX_PIXELS = 120_000_000
MAX_SIDE = 65_500  # also the most that a JPEG holds
MAX_BYTES = 100 * 2**20
STORED_SIDE = 2560  # a stored probe is reduced to this
_PAGES = 16  # of a TIFF, among which its photo is looked for
_TOO_MANY_BYTES = f"The file is larger than {MAX_BYTES // 2**20} MB."
_TOO_MANY_PIXELS = f"The image has more than {MAX_PIXELS // 10**6} megapixels."
_DAMAGED = "The image is damaged or cut short."

pillow_heif.register_heif_opener()
# glibc keeps freed blocks of up to 32 MB for the thread that had them, and Pillow's own are 16.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]
# MAX_PIXELS is the limit; Pillow would warn below it.
warnings.simplefilter("ignore", Image.DecompressionBombWarning)

Source = str | Path | IO[bytes]
Encoded = str | PathLike | bytes | bytearray | memoryview  # a file's path, or its content
PhotoLike = Encoded | Image.Image | Array


def as_bytes(photo: Encoded) -> bytes:
    """Return the content of a photo that is given as a path or as bytes."""
    if isinstance(photo, str | PathLike):
        return read_bytes(Path(photo))
    if len(photo) > MAX_BYTES:
        raise ImageError(_TOO_MANY_BYTES)
    return bytes(photo)


def as_pixels(photo: PhotoLike) -> Array:
    """Return a photo in any of the library's forms as upright RGB. The original is not changed."""
    if isinstance(photo, Encoded):
        return read(io.BytesIO(as_bytes(photo)))
    if isinstance(photo, np.ndarray):
        photo = _image_of(photo)
    if not isinstance(photo, Image.Image):
        raise ImageError(
            f"A photo is a path, bytes, a PIL image or an RGB array, not {type(photo).__name__}."
        )
    if not photo.width * photo.height:
        raise ImageError("The image has no pixels.")
    with _as_image_errors():
        _check_size(photo)
        return upright.rgb(photo)


def _image_of(array: Array) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in {(), (3,), (4,)}:
        raise ImageError(
            f"An array must be uint8 of shape (height, width, 3), not {array.dtype} {array.shape}."
        )
    return Image.fromarray(array)


def read(source: Source) -> Array:
    """Decode a photo to upright RGB of shape (height, width, 3)."""
    data = read_bytes(Path(source)) if isinstance(source, str | Path) else source.read()
    try:
        return _decode(data)
    except ImageError as error:
        if str(error) != _DAMAGED or not jpeg.lacks_end_marker(data):
            raise
    # If two different endings give one picture, no pixel depended on what is missing.
    one, other = jpeg.endings(data)
    checksum = zlib.crc32(_decode(data + one).data)
    pixels = _decode(data + other)
    if zlib.crc32(pixels.data) != checksum:
        raise ImageError(_DAMAGED)
    return pixels


def _decode(data: bytes) -> Array:
    with _opened(data) as image:
        memory.reserve(_memory_for(image))
        return upright.rgb(image)


def decoding_memory(data: bytes) -> int:
    """Tell from a photo's header how many bytes of memory decoding it takes at most."""
    with _opened(data) as image:
        return _memory_for(image)


def _memory_for(image: Image.Image) -> int:
    return image.width * image.height * formats.bytes_a_pixel(image)


def pixel_count(file: IO[bytes]) -> int:
    """Read from a photo's header how many pixels it has."""
    with _as_image_errors(), Image.open(file, formats=formats.PHOTOS) as image:
        _seek_photo(image)
        return image.width * image.height


@contextmanager
def _opened(data: bytes) -> Iterator[Image.Image]:
    with _as_image_errors():
        if advice := formats.advice(data):
            raise ImageError(advice)
        with Image.open(io.BytesIO(data), formats=formats.PHOTOS) as image:
            _seek_photo(image)
            _check_size(image)
            yield image


def _seek_photo(image: Image.Image) -> None:
    """Turn to a TIFF's first page that is no thumbnail of another."""
    if not isinstance(image, TiffImageFile):
        return
    areas = []
    for page in range(_PAGES):
        try:
            image.seek(page)
        except Exception:  # the last page is behind us, or the next is damaged
            break
        areas.append(image.width * image.height)
    image.seek(next(page for page, area in enumerate(areas) if 2 * area > max(areas)))


def _check_size(image: Image.Image) -> None:
    pixels = image.width * image.height
    most = memory.BUDGET // formats.bytes_a_pixel(image)
    if pixels > MAX_PIXELS:
        raise ImageError(_TOO_MANY_PIXELS)
    if max(image.size) > MAX_SIDE:
        raise ImageError(f"The image is more than {MAX_SIDE:,} pixels across.")
    if pixels > most:
        raise ImageError(
            f"This kind of {image.format} may have up to {most // 10**6} megapixels. "
            "Reduce it, or save it as an ordinary JPEG."
        )


@contextmanager
def _as_image_errors() -> Iterator[None]:
    """Turn what Pillow raises on a bad file, which may be of any type, into a readable error."""
    try:
        yield
    except (ImageError, MemoryError):
        raise
    except UnidentifiedImageError:
        raise ImageError("Not an image.") from None
    except Image.DecompressionBombError:
        raise ImageError(_TOO_MANY_PIXELS) from None
    except Exception as error:
        raise ImageError(_DAMAGED) from error


def read_bytes(path: Path) -> bytes:
    """Read a photo's or a video's file, refusing one that is too large."""
    try:
        size = path.stat().st_size
        if size > MAX_BYTES:
            raise ImageError(_TOO_MANY_BYTES)
        reserve_for_file(size)
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"{error.strerror}.") from None


def reserve_for_file(size: int) -> None:
    """Wait for room to read a file, so that all threads hold about `MAX_BYTES` of files in all."""
    memory.reserve(memory.BUDGET * size // MAX_BYTES)


def orientation(data: bytes) -> int:
    """Return the EXIF orientation that `read` undoes; 1 for a photo stored upright."""
    with _opened(data) as image:
        return upright.orientation(image)


def reduced(photo: Pixels, longest: int) -> Array:
    """Reduce a photo to fit a longer side. One that fits is returned as it is."""
    pixels, _ = Pyramid.of(photo).scaled(min(1, longest / max(photo.shape[:2])))
    return pixels


def without_metadata(data: bytes, pixels: Array, *, png: bool) -> bytes:
    """Encode a photo to keep, with little loss. A JPEG without metadata is kept as it is."""
    if png:
        buffer = io.BytesIO()
        Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
        return buffer.getvalue()
    with Image.open(io.BytesIO(data), formats=formats.PHOTOS) as image:
        segments = {name for name, _ in getattr(image, "applist", [])}
        bare = image.format == "JPEG" and image.mode in {"RGB", "L"} and segments <= {"APP0"}
    return data if bare and data.find(b"\xff\xd9") == len(data) - 2 else to_jpeg(pixels)


def to_jpeg(pixels: Array, *, quality: int = 95) -> bytes:
    """Encode pixels with no metadata."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
