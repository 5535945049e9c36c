"""The frames of a video, as a player would show them at even steps of time."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

import cv2
import numpy as np

from dfi.errors import ImageError
from dfi.keypoints.points import Array
from dfi.media import formats, images, mp4
from dfi.media.clips import FRAME_SIDE, HELD_FRAMES, Report
from dfi.runtime import memory

if TYPE_CHECKING:  # PyAV is loaded with the first video
    from av import Packet, VideoFrame, VideoStream
    from av.container import InputContainer

MAX_SECONDS = 300
MAX_ENCODED_FRAMES = 240 * (MAX_SECONDS + 1)
_LONGEST_STEP = 0.5  # seconds between two frames that are looked at
_FEWEST_STEPS = 30  # a short video is looked at more often
_DAMAGE_ALLOWED = 0.1  # the share of frames that may fail to decode, as at a recording's start
_MOST_STRETCH = 3  # a pixel's width over its height, or the inverse, beyond which it is a mistake
_HELD_BY_DECODER = 18  # frames: H.264 refers to up to 16
_UNREADABLE = "The video is damaged, or in a format that cannot be decoded."
_TOO_WIDE = f"The video is more than {FRAME_SIDE} pixels across."
_OPTIONS = {
    "protocol_whitelist": "none",  # whatever file or URL the video names, none is opened
    "max_pixels": str((FRAME_SIDE + 64) ** 2),  # with room for a decoder's padding
}


class Video:
    """A video in memory. Its length comes from its frames' timestamps, not from its header."""

    def __init__(self, data: bytes) -> None:
        self._data = mp4.with_bounded_index(data) if formats.container(data) == "mov" else data
        self._start, end = math.inf, -math.inf
        self._encoded_frames = 0
        last = -math.inf  # when the last frame begins; it may stay on the screen for long
        with _opened(self._data) as stream:
            _check_header(stream, len(data))
            for packet in _packets(stream):
                self._encoded_frames += bool(packet.size)
                if span := _span(packet):
                    self._start, end = min(self._start, span[0]), max(end, span[1])
                    last = max(last, span[0])
                self._check_length(last - self._start)
        if end < self._start:
            raise ImageError(_UNREADABLE)
        self.seconds = max(end - self._start, 0.001)

    def _check_length(self, seconds: float) -> None:
        if seconds > MAX_SECONDS + 1:
            raise ImageError(f"The video is longer than {MAX_SECONDS // 60} minutes.")
        if self._encoded_frames > MAX_ENCODED_FRAMES:
            raise ImageError(f"The video has more than {MAX_ENCODED_FRAMES:,} frames.")

    def frames(self, report: Report) -> Iterator[Array]:
        """Yield upright RGB frames with square pixels, all of the first one's size."""
        with _opened(self._data) as stream:
            stretch = float(stream.sample_aspect_ratio or 1)
            shape = None
            for frame in self._sampled(stream, report):
                pixels = _as_displayed(frame, stretch)
                shape = shape or pixels.shape
                yield pixels if pixels.shape == shape else _fitted(pixels, shape)

    def _sampled(self, stream: "VideoStream", report: Report) -> Iterator["VideoFrame"]:
        """Yield the frame that is on the screen at each step, and the last. None comes twice."""
        step = min(_LONGEST_STEP, self.seconds / _FEWEST_STEPS)
        taken, on_screen = 0, None
        for frame in self._decoded(stream):
            seconds = min(max(_time(frame, stream) - self._start, 0), self.seconds)
            report(seconds / self.seconds)
            steps = math.ceil(round(seconds / step, 6))
            if on_screen is not None and steps > taken:
                yield on_screen
                taken = steps
            on_screen = frame
        if on_screen is None:
            raise ImageError(_UNREADABLE)
        yield on_screen

    def _decoded(self, stream: "VideoStream") -> Iterator["VideoFrame"]:
        """Yield every sound frame, and refuse a video of which many are not."""
        from av import FFmpegError

        damaged = 0
        for packet in _packets(stream):
            try:
                frames = stream.decode(packet)
            except FFmpegError:
                frames = []
                damaged += 1
            for frame in frames:
                _make_room(frame)
                damaged += frame.is_corrupt
                if not frame.is_corrupt:
                    yield frame
            if damaged > _DAMAGE_ALLOWED * self._encoded_frames:
                raise ImageError(_UNREADABLE)


@contextmanager
def _opened(data: bytes) -> Iterator["VideoStream"]:
    """Open a video's main stream, with the one demuxer that its first bytes call for."""
    import av

    demuxer = formats.container(data)
    if demuxer is None:
        raise ImageError(_UNREADABLE)
    try:
        with av.open(io.BytesIO(data), "r", format=demuxer, options=_OPTIONS) as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream) or stream.codec_context is None:
                raise ImageError(_UNREADABLE)
            yield stream
    except (av.FFmpegError, ValueError, OverflowError) as error:
        raise ImageError(_UNREADABLE) from error


def _packets(stream: "VideoStream") -> Iterator["Packet"]:
    return cast("InputContainer", stream.container).demux(stream)


def _check_header(stream: "VideoStream", file_size: int) -> None:
    if max(stream.codec_context.width, stream.codec_context.height) > FRAME_SIDE:
        raise ImageError(_TOO_WIDE)
    index = stream.index_entries
    if len(index) and index[-1].pos + index[-1].size > file_size:
        raise ImageError("The video is cut short.")


def _span(packet: "Packet") -> tuple[float, float] | None:
    """Return the seconds between which a packet is shown; None if it was trimmed away."""
    stamp = packet.dts if packet.pts is None else packet.pts
    if stamp is None or packet.is_discard or not packet.time_base:
        return None
    unit = float(packet.time_base)
    return stamp * unit, (stamp + max(packet.duration or 0, 0)) * unit


def _time(frame: "VideoFrame", stream: "VideoStream") -> float:
    return (frame.best_effort_timestamp or 0) * float(stream.time_base or 0)


def _make_room(frame: "VideoFrame") -> None:
    """Wait for the memory that frames like this one take, or refuse them."""
    if max(frame.width, frame.height) > FRAME_SIDE:
        raise ImageError(_TOO_WIDE)
    bytes_a_pixel = _HELD_BY_DECODER * frame.format.padded_bits_per_pixel // 8 + HELD_FRAMES * 3
    size = frame.width * frame.height * bytes_a_pixel
    if size > memory.BUDGET:
        raise ImageError("The video's frames are too large for their colour depth. Reduce it.")
    memory.reserve(size)


def _as_displayed(frame: "VideoFrame", stretch: float) -> Array:
    """Convert a frame to RGB, and undo interlacing, pixels that are not square, and rotation."""
    pixels = frame.to_ndarray(format="rgb24")
    if frame.interlaced_frame:  # its odd and even rows show two different moments
        pixels = pixels[::2]
    if not 1 / _MOST_STRETCH <= stretch <= _MOST_STRETCH:
        stretch = 1
    size = round(frame.width * max(stretch, 1)), round(frame.height / min(stretch, 1))
    if pixels.shape[1::-1] != size:
        pixels = images.reduced(cv2.resize(pixels, size), FRAME_SIDE)
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)))


def _fitted(pixels: Array, shape: tuple[int, ...]) -> Array:
    """Fit a frame into the shape of the first, for a recording whose size changes on the way."""
    scale = min(shape[0] / pixels.shape[0], shape[1] / pixels.shape[1])
    width, height = (max(1, int(side * scale)) for side in pixels.shape[1::-1])
    fitted = np.zeros(shape, np.uint8)
    fitted[:height, :width] = cv2.resize(pixels, (width, height), interpolation=cv2.INTER_AREA)
    return fitted
