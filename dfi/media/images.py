"""The one way in for photos: any common format to upright 8-bit RGB."""

import io
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError
from PIL.JpegImagePlugin import JpegImageFile

from dfi.errors import ImageError
from dfi.keypoints.points import Array

MAX_PIXELS = 120_000_000
MAX_BYTES = 100 * 2**20
STORED_SIDE = 2560  # a stored probe is reduced to this
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "BMP", "GIF", "PPM")
_TOO_MANY_BYTES = f"The file is larger than {MAX_BYTES // 2**20} MB."
_TOO_MANY_PIXELS = f"The image has more than {MAX_PIXELS // 10**6} megapixels."

pillow_heif.register_heif_opener()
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
        return _upright(photo.copy())


def _image_of(array: Array) -> Image.Image:
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in {(), (3,), (4,)}:
        raise ImageError(
            f"An array must be uint8 of shape (height, width, 3), not {array.dtype} {array.shape}."
        )
    return Image.fromarray(array)


def read(source: Source) -> Array:
    """Decode a photo to upright RGB of shape (height, width, 3)."""
    with _opened(source) as image:
        return _upright(image)


@dataclass(frozen=True)
class Glance:
    """A photo reduced by a whole factor, which in a JPEG spares most of the decoding."""

    pixels: Array
    factor: int
    size: tuple[int, int]  # the upright original's width and height
    whole: Callable[[], Array]


def glance(data: bytes, least: int) -> Glance:
    """Decode a photo reduced by up to eight, but not below a longer side of `least`."""
    with _opened(io.BytesIO(data)) as image:
        size = image.size
        factor = next((n for n in (8, 4, 2) if max(size) >= n * least and min(size) >= 64), 1)
        if isinstance(image, JpegImageFile):
            image.draft(None, (size[0] // factor, size[1] // factor))
        if image.size == size:
            whole = _upright(image)
            pixels = np.asarray(Image.fromarray(whole).reduce(factor)) if factor > 1 else whole
            return Glance(pixels, factor, (whole.shape[1], whole.shape[0]), lambda: whole)
        drafted, pixels = image.size, _upright(image)
        upright = size if pixels.shape[1::-1] == drafted else (size[1], size[0])
        return Glance(pixels, factor, upright, lambda: read(io.BytesIO(data)))


def _upright(image: Image.Image) -> Array:
    ImageOps.exif_transpose(image, in_place=True)
    return _rgb(image)


@contextmanager
def _opened(source: Source) -> Iterator[Image.Image]:
    with _as_image_errors(), Image.open(source, formats=FORMATS) as image:
        _check_size(image)
        yield image


def _check_size(image: Image.Image) -> None:
    if image.width * image.height > MAX_PIXELS:
        raise ImageError(_TOO_MANY_PIXELS)


@contextmanager
def _as_image_errors() -> Iterator[None]:
    """Turn what Pillow raises on a bad file into an error that its user can read."""
    try:
        yield
    except UnidentifiedImageError:
        raise ImageError("Not an image.") from None
    except Image.DecompressionBombError:
        raise ImageError(_TOO_MANY_PIXELS) from None
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ImageError(f"{error.strerror}.") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise ImageError("The image is damaged or cut short.") from error


def read_bytes(path: Path) -> bytes:
    """Read a photo's or a video's file, refusing one that is too large."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ImageError(_TOO_MANY_BYTES)
        return path.read_bytes()
    except OSError as error:
        raise ImageError(f"{error.strerror}.") from None


def _rgb(image: Image.Image) -> Array:
    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion clips deep grey to white. Scanners fill 10, 12 or 16 bits.
        grey = np.asarray(image, dtype=np.float32).clip(0)
        white = next((top for top in (1, 255, 1023, 4095, 65535) if grey.max() <= top), grey.max())
        image = Image.fromarray((grey * (255 / white)).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image if image.mode == "RGB" else image.convert("RGB"))


def orientation(data: bytes) -> int:
    """Return the EXIF orientation that `read` undoes; 1 for a photo stored upright."""
    with Image.open(io.BytesIO(data), formats=FORMATS) as image:
        return int(image.getexif().get(ExifTags.Base.Orientation, 1))


def without_metadata(data: bytes, pixels: Array, *, png: bool) -> bytes:
    """Encode a photo to keep, with little loss. A JPEG without metadata is kept as it is."""
    if png:
        buffer = io.BytesIO()
        Image.fromarray(pixels).save(buffer, "PNG", compress_level=1)
        return buffer.getvalue()
    with Image.open(io.BytesIO(data), formats=FORMATS) as image:
        segments = {name for name, _ in getattr(image, "applist", [])}
        bare = image.format == "JPEG" and image.mode in {"RGB", "L"} and segments <= {"APP0"}
    return data if bare and data.find(b"\xff\xd9") == len(data) - 2 else to_jpeg(pixels)


def to_jpeg(pixels: Array, *, longest: int | None = None, quality: int = 95) -> bytes:
    """Encode pixels with no metadata, reduced to fit `longest` if that is given."""
    image = Image.fromarray(pixels)
    if longest:
        image.thumbnail((longest, longest))
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
