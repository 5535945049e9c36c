import io
import struct
from functools import cache

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, TiffImagePlugin

from dfi.errors import ImageError
from dfi.media import formats, images
from tests.photos import STORED, astronaut, encoded, stored_turned


def portrait():
    return astronaut()[:240, 130:330]


def difference(data, expected):
    return np.abs(images.read(io.BytesIO(data)).astype(int) - expected).mean()


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF"])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(orientation, format):
    assert difference(stored_turned(portrait(), orientation, format), portrait()) < 4


@pytest.mark.parametrize(
    ("format", "mode"),
    [
        ("BMP", "RGB"),
        ("JPEG2000", "RGB"),
        ("TIFF", "RGB"),
        ("JPEG", "CMYK"),
        ("TIFF", "CMYK"),
        ("PNG", "P"),
        ("PNG", "RGBA"),
    ],
)
def test_every_format_gives_the_same_colours(format, mode):
    image = Image.fromarray(portrait())
    assert (
        difference(
            encoded(image.quantize() if mode == "P" else image.convert(mode), format), portrait()
        )
        < 5
    )


@pytest.mark.parametrize(("format", "white"), [("PNG", 65535), ("TIFF", 65535), ("TIFF", 4095)])
def test_deep_grey_keeps_its_tones(format, white):
    grey = cv2.cvtColor(portrait(), cv2.COLOR_RGB2GRAY)
    assert difference(encoded((grey / 255 * white).astype(np.uint16), format), grey[..., None]) < 1


def test_what_lies_under_transparent_pixels_is_not_seen():
    clear = np.dstack([portrait(), np.zeros(portrait().shape[:2], np.uint8)])
    assert difference(encoded(clear, "PNG"), 255) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF", "JPEG2000"])
def test_a_truncated_photo_is_refused(format):
    data = encoded(portrait(), format)
    with pytest.raises(ImageError):
        images.read(io.BytesIO(data[: len(data) // 2]))


@cache
def small_files():
    small = portrait()[:24, :24]
    thumbnail = Image.fromarray(small[:8, :8])
    return [
        *(encoded(small, format) for format in formats.PHOTOS),
        *(stored_turned(small, 6, format) for format in ("JPEG", "PNG", "TIFF")),
        encoded(small)[:-2],
        encoded(small, progressive=True)[:-2],
        encoded(thumbnail, "TIFF", save_all=True, append_images=[Image.fromarray(small)]),
        camera_raw(),
    ]


@pytest.mark.filterwarnings("ignore::UserWarning")  # Pillow's, about damaged metadata
@settings(max_examples=600)
@given(st.data(), st.integers(0, 700), st.binary(min_size=1, max_size=3))
def test_a_damaged_photo_is_read_or_refused_but_never_crashes(draws, at, junk):
    data = small_files()[draws.draw(st.integers(0, len(small_files()) - 1))]
    try:
        pixels = images.read(io.BytesIO(data[:at] + junk + data[at + len(junk) :]))
    except ImageError:
        return
    assert (pixels.dtype, pixels.shape[2]) == (np.uint8, 3)


def test_only_a_jpeg_without_metadata_is_kept_as_it_is():
    bare = encoded(portrait())
    assert images.without_metadata(bare, portrait(), png=False) == bare
    for data in (
        encoded(portrait(), comment="secret"),
        encoded(portrait(), xmp=b"secret"),
        bare + b"secret",
    ):
        assert b"secret" in data
        assert b"secret" not in images.without_metadata(data, portrait(), png=False)


@pytest.mark.parametrize("orientation", STORED)
def test_a_photo_of_several_strips_comes_out_whole(orientation):
    pixels = cv2.resize(portrait(), (1300, 1700))
    image = Image.fromarray(pixels).transpose(STORED[orientation])
    image.getexif()[0x0112] = orientation
    assert np.array_equal(images.as_pixels(image), pixels)


@pytest.mark.parametrize(
    "orientation",
    [struct.pack("<HHIHH", 274, 3, 1, 6, 0), struct.pack("<HHI4s", 274, 2, 2, b"6")],
    ids=["a number", "text"],
)
def test_mistyped_metadata_does_not_spoil_a_photo(orientation):
    resolution_as_text = struct.pack("<HHI4s", 282, 2, 3, b"72")
    exif = b"Exif\0\0II*\0\x08\0\0\0\x02\0" + orientation + resolution_as_text + bytes(4)
    data = encoded(np.rot90(portrait()), exif=exif, quality=95)
    assert difference(data, portrait()) < 4


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}])
def test_a_jpeg_may_lack_its_end_marker_but_no_pixels(options):
    data = encoded(portrait(), quality=95, **options)
    assert difference(data[:-2], images.as_pixels(data)) == 0
    last_marker = max(data.rfind(bytes([0xFF, code])) for code in (0xC4, *range(0xD0, 0xD8)))
    for length in (len(data) - 6, len(data) - 40, len(data) // 2, last_marker):
        with pytest.raises(ImageError, match="cut short"):
            images.as_pixels(data[:length])


@pytest.mark.parametrize("first", [(40, 48), (190, 230)], ids=["thumbnail", "page"])
def test_a_tiffs_first_page_is_read_unless_it_is_a_thumbnail(first):
    image = Image.fromarray(portrait())
    data = encoded(image.resize(first), "TIFF", save_all=True, append_images=[image])
    assert images.as_pixels(data).shape[1::-1] == {40: (200, 240), 190: (190, 230)}[first[0]]


def camera_raw():
    """A thumbnail with sensor data in a directory below it, as in Nikon's and Sony's files."""
    data = encoded(portrait()[:24, :24], "TIFF", tiffinfo={330: 0x7777})
    sensor = struct.pack("<HHHIHHI", 1, 262, 3, 1, 32803, 0, 0)
    return data.replace(struct.pack("<I", 0x7777), struct.pack("<I", len(data)), 1) + sensor


def digital_negative():
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags[50706] = b"\1\4\0\0"
    return encoded(portrait(), "TIFF", tiffinfo=tags)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: encoded(portrait(), "PDF"), "PDF. Save"),
        (lambda: b"\xff\x0a" + bytes(99), "JPEG XL file. Convert"),
        (lambda: b"\0\0\0\x0cJXL \r\n\x87\n", "JPEG XL file. Convert"),
        (lambda: b"8BPS\0\1" + bytes(99), "Photoshop file. Export"),
        (lambda: b"II*\0\x10\0\0\0CR\2\0", "RAW file. Export"),
        (lambda: b"\0\0\0\x18ftypcrx \0\0\0\1crx isom", "RAW file. Export"),
        (lambda: b"FUJIFILMCCD-RAW 0201", "RAW file. Export"),
        (camera_raw, "RAW file. Export"),
        (digital_negative, "RAW file. Export"),
        (lambda: b"\0\0\0\x10ftypisom\0\0\0\0", "video. Save"),
        (lambda: b"#EXTM3U\n#EXTINF:1,\nclip.mp4\n", "Not an image"),
    ],
)
def test_a_format_that_is_not_read_is_named_with_what_to_do(make, message):
    with pytest.raises(ImageError, match=message):
        images.as_pixels(make())


@pytest.mark.parametrize("format", formats.PHOTOS)
def test_no_photo_is_taken_for_a_video(format):
    like_a_transport_stream = np.full((64, 64, 3), ord("G"), np.uint8)
    assert formats.container(encoded(like_a_transport_stream, format)) is None
