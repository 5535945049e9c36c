"""Telling a file's format from its content, and what decoding a photo of that format takes."""

import io
import math
import struct

from PIL import ExifTags, Image
from PIL.JpegImagePlugin import JpegImageFile
from PIL.TiffImagePlugin import ImageFileDirectory_v2, TiffImageFile

PHOTOS = ("JPEG", "PNG", "WEBP", "AVIF", "HEIF", "JPEG2000", "TIFF", "BMP", "GIF", "PPM")
HEAD = 2048  # bytes at the start of a file that tell whether it is a video
_STILL_BRANDS = (b"mif1", b"msf1", b"heic", b"heix", b"avif", b"avis", b"crx ")
_QUICKTIME_ATOMS = (b"moov", b"mdat", b"wide")  # with which older cameras' files begin
_RAW_SIGNATURES = (b"FUJIFILMCCD-RAW", b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FOVb", b"\0MRM")
_SENSOR_DATA = (32803, 34892)  # TIFF's photometric interpretations: a colour filter array, linear
_TAG = ExifTags.Base

# The most bytes a pixel that decoding takes, measured with the decoder's buffers and our copy.
_BYTES_A_PIXEL = {"HEIF": 20, "WEBP": 20, "AVIF": 20, "JPEG2000": 30}
_PLAIN_BYTES_A_PIXEL = 8


def container(data: bytes) -> str | None:
    """Return FFmpeg's name for a video's container, or None if this is no video.

    No playlist is among them, since one could name URLs or other files.
    """
    if data[4:8] == b"ftyp":
        brands = data[8 : min(72, int.from_bytes(data[:4]))]
        return None if any(brand in brands for brand in _STILL_BRANDS) else "mov"
    if data[4:8] in _QUICKTIME_ATOMS:
        return "mov"
    if data[:4] == b"\x1a\x45\xdf\xa3":
        return "matroska"
    if (data[:4], data[8:12]) == (b"RIFF", b"AVI "):
        return "avi"
    # Packets of 188 bytes, each after a time code of 4 in a camcorder's AVCHD.
    if b"G" * 8 in (data[0 : 8 * 188 : 188], data[4 : 8 * 192 : 192]):
        return "mpegts"
    return None


def advice(data: bytes) -> str | None:
    """Name a format that is often sent as a photo but is not read, and say what to do."""
    if data.startswith(b"%PDF-"):
        return "This is a PDF. Save the page or the photo in it as JPEG or PNG."
    if data.startswith((b"\xff\x0a", b"\0\0\0\x0cJXL ")):
        return "This is a JPEG XL file. Convert it to JPEG or PNG."
    if data.startswith(b"8BPS"):
        return "This is a Photoshop file. Export it as JPEG or PNG."
    if _is_camera_raw(data):
        return "This is a camera RAW file. Export it as JPEG from a photo program."
    if container(data):
        return "This is a video. Save one of its frames as a photo."
    return None


def _is_camera_raw(data: bytes) -> bool:
    """Tell whether this is sensor data. Most makers' is a TIFF, which would give its thumbnail."""
    if data.startswith(_RAW_SIGNATURES) or data[4:12] == b"ftypcrx ":
        return True
    if not data.startswith((b"II*\0", b"MM\0*")):
        return False
    if data[8:11] == b"CR\x02":
        return True
    try:
        first = _directory(data)
        below = [_directory(data, offset) for offset in first.get(_TAG.SubIFDs, ())[:8]]
        kinds = [tags.get(_TAG.PhotometricInterpretation) for tags in (first, *below)]
    except (struct.error, TypeError, ValueError, OverflowError):  # the decoder will refuse it
        return False
    return _TAG.DNGVersion in first or any(kind in _SENSOR_DATA for kind in kinds)


def _directory(tiff: bytes, offset: int | None = None) -> ImageFileDirectory_v2:
    """Read the tags of a TIFF's first directory, or of the one at this offset."""
    tags = ImageFileDirectory_v2(tiff[:8])
    file = io.BytesIO(tiff)
    file.seek(tags.next if offset is None else offset)
    tags.load(file)
    return tags


def bytes_a_pixel(image: Image.Image) -> int:
    """Return the most memory that decoding this opened photo takes for each of its pixels."""
    if isinstance(image, JpegImageFile):
        # One in several scans is held whole as coefficients, of two bytes for each sample.
        samples = [across * down for _, across, down, _ in image.layer]
        return max(_PLAIN_BYTES_A_PIXEL, 4 + math.ceil(2 * sum(samples) / max(samples)))
    if isinstance(image, TiffImageFile):
        # One strip may hold the whole picture, at its full depth.
        bits = sum(image.tag_v2.get(_TAG.BitsPerSample, (1,)))
        return max(_PLAIN_BYTES_A_PIXEL, 4 + math.ceil(bits / 8))
    if image.format == "HEIF" and not image.has_transparency_data:
        is_usual = (image.info.get("bit_depth"), image.info.get("chroma")) == (8, 420)
        return _PLAIN_BYTES_A_PIXEL if is_usual else 16
    return _BYTES_A_PIXEL.get(image.format or "", _PLAIN_BYTES_A_PIXEL)
