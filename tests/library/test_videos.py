"""Videos and bursts: what is read from them, and who is found in them."""

import io
import socket
import tracemalloc
from dataclasses import replace
from fractions import Fraction
from functools import cache

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dfi import probes, tracking
from dfi.errors import ImageError
from dfi.media import clips, videos
from dfi.runtime.progress import quiet
from tests import photos
from tests.footage import encoded, greys

KINDS = [
    ("mp4", "libx264"),
    ("mov", "mpeg4"),
    ("avi", "mjpeg"),
    ("avi", "libx264"),
    ("matroska", "mpeg4"),
    ("webm", "libvpx"),
    ("mpegts", "libx264"),
]


def frames_of(data):
    return list(videos.Video(data).frames(float))


def levels(data):
    return [frame.mean() for frame in frames_of(data)]


def portrait():
    return photos.astronaut()[:240, 130:330]


def difference(frame, expected):
    assert frame.shape == expected.shape
    return np.abs(frame.astype(int) - expected).mean()


@pytest.mark.parametrize(("format", "codec"), KINDS)
def test_a_video_is_sampled_evenly_from_start_to_end(format, codec):
    data = encoded(greys(range(0, 240, 2)), 25, format, codec)
    assert levels(data) == pytest.approx([*range(0, 240, 8), 238], abs=5)


def test_a_camcorders_stream_with_time_codes_is_read():
    data = encoded(greys(range(0, 200, 10)), format="mpegts", muxing={"mpegts_m2ts_mode": "1"})
    assert levels(data) == pytest.approx(range(0, 200, 10), abs=3)


def test_an_interlaced_video_gives_one_field_of_its_own_frames():
    frames_of(encoded([255 - portrait()] * 3))  # whatever it leaves in memory must not be seen
    woven = portrait().copy()
    woven[1::2] = np.roll(portrait(), 30, axis=1)[1::2]
    for frame in frames_of(encoded([woven] * 3, flags="+ildct+ilme")):
        assert difference(frame, portrait()) < 9 < difference(woven, portrait())


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("stretch", [1, 2])
def test_rotation_and_pixels_that_are_not_square_are_undone(turns, stretch):
    def prepare(stream):
        stream.set_display_rotation(90 * turns)
        stream.codec_context.sample_aspect_ratio = Fraction(stretch)

    stored = cv2.resize(np.rot90(portrait(), -turns), None, fx=1 / stretch, fy=1)
    (frame,) = frames_of(encoded([stored], prepare=prepare))
    assert difference(frame, portrait()) < 6


def test_a_phones_ten_bit_high_dynamic_range_is_read():
    def prepare(stream):
        encoder = stream.codec_context
        encoder.pix_fmt = "yuv420p10le"
        encoder.colorspace, encoder.color_primaries, encoder.color_trc = 9, 9, 18  # BT.2020, HLG

    (frame,) = frames_of(encoded([portrait()], prepare=prepare))
    assert difference(frame, portrait()) < 12


def test_a_recording_that_changes_size_keeps_its_proportions():
    first = encoded(greys([200] * 9, (64, 64)), format="mpegts", times=range(9))
    second = encoded(greys([200] * 9, (128, 64)), format="mpegts", times=range(9, 18))
    frames = frames_of(first + second)
    assert {frame.shape for frame in frames} == {(64, 64, 3)}
    assert frames[-1][:, :32].min() > 190 > frames[-1][:, 32:].max()


@pytest.mark.parametrize(
    ("rate", "times", "format", "seconds"),
    [
        (240, range(4080), "mp4", 17),
        (2, range(600), "mp4", 300),
        (2, range(7200, 7210), "matroska", 5),
        (2, range(7200, 7210), "mp4", 5),
        (2, range(-800, 10), "mp4", 5),
    ],
    ids=["slow motion", "five minutes", "late", "late by an edit", "trimmed"],
)
def test_the_length_is_that_of_what_is_shown(rate, times, format, seconds):
    data = encoded(greys([50 if time < 0 else 200 for time in times]), rate, format, times=times)
    assert videos.Video(data).seconds == pytest.approx(seconds, abs=0.01)
    assert min(levels(data)) > 190


def test_whatever_stays_on_the_screen_for_a_second_is_looked_at():
    each_second = [20 + 100 * (frame // 5 % 3) for frame in range(1500)]
    seen = np.round((np.array(levels(encoded(greys(each_second), 5))) - 20) / 100)
    assert np.count_nonzero(np.diff(seen)) == 299
    held = encoded(greys([20, 120, 220]), 25, "matroska", times=[0, 1, 2500])
    assert levels(held) == pytest.approx([20, 120, 220], abs=3)


def test_long_uncompressed_sound_is_no_obstacle():
    buffer = io.BytesIO()
    with av.open(buffer, "w", format="mov") as container:
        sound = container.add_stream("pcm_s16le", 48_000, layout="mono")
        with av.open(io.BytesIO(encoded(greys([90] * 50), 1))) as source:
            picture = container.add_stream_from_template(source.streams.video[0])
            for packet in source.demux():
                if packet.size:
                    packet.stream = picture
                    container.mux(packet)
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 2_400_000), np.int16), layout="mono")
        silence.sample_rate = 48_000
        container.mux(sound.encode(silence))
    assert levels(buffer.getvalue()) == pytest.approx([90] * 50, abs=3)


def with_index_first():
    noise = np.random.default_rng(0).integers(0, 255, (20, 32, 48, 3), np.uint8)
    return encoded(list(noise), muxing={"movflags": "frag_keyframe+empty_moov"})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: encoded(greys([0] * 304), 1), "longer than 5 minutes"),
        (lambda: encoded(greys([0], (16, 4112))), "4096 pixels across"),
        (lambda: encoded(greys([0] * 5))[:60], "damaged"),
        (lambda: with_index_first()[:-2000], "cut short"),
    ],
)
def test_a_video_past_a_limit_or_cut_short_is_refused(make, message):
    with pytest.raises(ImageError, match=message):
        frames_of(make())


def test_a_burst_past_a_limit_is_refused():
    small, other = photos.encoded(greys([0])[0]), photos.encoded(portrait())
    for files, message in (([small] * 31, "at most 30 photos"), ([small, other], "one size")):
        with pytest.raises(ImageError, match=message):
            list(clips.Burst(files).frames(float))
    with pytest.raises(ImageError, match="300 MB in all"):
        clips.check_burst([20 * 2**20] * 16)


def test_no_file_or_address_that_a_video_names_is_opened(tmp_path):
    (other := tmp_path / "other.ts").write_bytes(encoded(greys([200] * 9), format="mpegts"))
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.setblocking(False)
        for name in (other, f"http://127.0.0.1:{server.getsockname()[1]}/other.ts"):
            for playlist in (
                f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{name}\n#EXT-X-ENDLIST\n",
                f"ffconcat version 1.0\nfile '{name}'\n",
            ):
                for start in (b"", b"\0\0\0\x10ftypisom\0\0\0\0", b"\x1a\x45\xdf\xa3"):
                    with pytest.raises(ImageError, match="damaged"):
                        frames_of(start + playlist.encode())
        with pytest.raises(BlockingIOError):
            server.accept()


@cache
def small_videos():
    return [encoded(greys(range(0, 200, 20)), 25, *kind) for kind in KINDS]


@settings(max_examples=400)
@given(
    st.integers(0, len(KINDS) - 1),
    st.lists(st.tuples(st.integers(0, 9999), st.binary(min_size=1, max_size=4)), max_size=4),
    st.integers(0, 99),
)
def test_a_damaged_video_is_read_or_refused_but_never_crashes(kind, damage, cut):
    data = bytearray(small_videos()[kind])
    for at, junk in damage:
        data[at % len(data) : at % len(data) + len(junk)] = junk
    try:
        frames = frames_of(bytes(data[: len(data) - cut]))
    except ImageError:
        return
    assert len({(frame.dtype.name, frame.shape) for frame in frames}) == 1


@pytest.mark.models
def test_somebody_in_view_for_two_seconds_of_a_minute_is_found(pipeline):
    face = cv2.resize(portrait(), (100, 120))
    frames = [face if 81 <= frame < 85 else np.zeros_like(face) for frame in range(120)]
    shares = []
    probe = probes.read(pipeline, [encoded(frames, 2)], lambda share, _: shares.append(share))
    assert (probe.length, len(probe.tracks)) == (120, 1)
    assert difference(probe.pixels, face) < 8
    assert shares == sorted(shares)
    assert shares[0] < 0.01 < 0.9 < shares[-1]


@pytest.mark.models
def test_memory_does_not_grow_with_a_clips_length(pipeline, monkeypatch):
    monkeypatch.setattr(tracking, "_LONGEST_PATH", 12)
    pixels = np.pad(portrait(), ((0, 240), (0, 440), (0, 0)))

    def peak(length):
        tracemalloc.start()
        clip = tracking.follow(pipeline, lambda _: (pixels.copy() for _ in range(length)), quiet)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert [len(track.aligned) for track in clip.tracks] == [4]
        return peak

    assert peak(60) < peak(15) + pixels.nbytes


@pytest.mark.models
def test_a_large_bursts_points_are_in_its_photos_own_pixels(pipeline):
    pixels = np.zeros((1200, 5000, 3), np.uint8)
    pixels[:, 3000:4000] = cv2.resize(portrait(), (1000, 1200))
    probe = probes.read(pipeline, [photos.encoded(pixels)] * 2)
    nose = (np.array(photos.ASTRONAUT_EYES_NOSE_LIPS[10]) - [130, 0]) * 5 + [3000, 0]
    assert probe.size == (5000, 1200)
    assert probe.tracks[0].face.points[10] == pytest.approx(nose, abs=25)


def test_many_frames_are_shown_in_rows_with_each_face_on_its_own(plain_pipeline):
    (track,) = probes.of_frames(plain_pipeline, [portrait()]).tracks
    shown = {frame: np.full((120, 100, 3), 10 * frame, np.uint8) for frame in range(1, 6)}
    tracks = [replace(track, frame=frame) for frame in shown]
    picture = probes.Probe(shown, tracks, 9, (200, 240)).as_one_picture()
    assert picture.size == (400, 720)
    noses = [(track.face.points[10] / 2).astype(int) for track in picture.tracks]
    assert [picture.pixels[y, x, 0] for x, y in noses] == [10, 20, 30, 40, 50]
