import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from dfi.errors import ImageError
from dfi.media import clips, images
from tests.photos import STORED, astronaut, encoded, stored_turned, video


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


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "HEIF", "AVIF"])
def test_a_truncated_photo_is_refused(format):
    data = encoded(portrait(), format)
    with pytest.raises(ImageError):
        images.read(io.BytesIO(data[: len(data) // 2]))


@given(
    st.sampled_from(["JPEG", "PNG", "BMP", "WEBP", "GIF"]),
    st.integers(0, 200),
    st.binary(min_size=1, max_size=3),
)
def test_a_damaged_photo_is_read_or_refused_but_never_crashes(format, at, junk):
    data = encoded(portrait()[:24, :24], format)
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


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "mp4v"), ("a.mov", "mp4v"), ("a.avi", "MJPG"), ("a.mkv", "mp4v")]
)
def test_a_video_is_sampled_evenly_from_start_to_end(tmp_path, name, codec):
    frames = clips.read(
        [
            video(
                tmp_path,
                [np.full((32, 48, 3), 2 * n, np.uint8) for n in range(100)],
                25,
                name,
                codec,
            )
        ]
    )
    assert [frame.mean() for frame in frames] == pytest.approx(range(0, 200, 8), abs=5)


def test_clips_past_their_limits_are_refused(tmp_path):
    small = np.zeros((32, 48, 3), np.uint8)
    for files, message in (
        ([video(tmp_path, [small] * 80, rate=2)], "longer than 30 seconds"),
        ([video(tmp_path, [small] * 5)[:60]], "damaged"),
        ([encoded(small)] * 31, "at most 30 photos"),
        ([encoded(small), encoded(portrait())], "one size"),
        ([b"#EXTM3U\n#EXTINF:1,\nclip.mp4\n"], "Not an image"),
    ):
        with pytest.raises(ImageError, match=message):
            clips.read(files)


@pytest.mark.parametrize("format", ["HEIF", "AVIF"])
def test_a_still_in_a_video_container_is_a_photo(format):
    assert [frame.shape for frame in clips.read([encoded(portrait(), format)])] == [
        portrait().shape
    ]
