"""The frames of a short video or of a burst of photos."""

import io
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from dfi.errors import ImageError
from dfi.keypoints.points import Array
from dfi.media import images

MAX_SECONDS = 30
MAX_FRAMES = 30  # a burst's limit, and how many of a video's frames are used
MAX_PIXELS = 300_000_000  # of all the frames used
MAX_VIDEO_SIDE = 4096
_MAX_DECODED = MAX_SECONDS * 120
_STILL_BRANDS = (b"mif1", b"msf1", b"heic", b"heix", b"avif", b"avis")
_UNREADABLE = "The video is damaged, or in a format that cannot be decoded."

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")


def is_video(data: bytes) -> bool:
    """MP4, QuickTime, Matroska, WebM or AVI. FFmpeg gets no playlist, which could name URLs."""
    if data[4:8] == b"ftyp":
        return not any(brand in data[8 : int.from_bytes(data[:4])][:64] for brand in _STILL_BRANDS)
    return data[:4] == b"\x1a\x45\xdf\xa3" or (data[:4], data[8:12]) == (b"RIFF", b"AVI ")


def read(files: Sequence[bytes]) -> list[Array]:
    if len(files) == 1 and is_video(files[0]):
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "clip")).write_bytes(files[0])
            capture = cv2.VideoCapture(str(path), cv2.CAP_FFMPEG)
            try:
                return _sampled(capture)
            finally:
                capture.release()
    if len(files) > MAX_FRAMES:
        raise ImageError(f"A burst has at most {MAX_FRAMES} photos.")
    frames: list[Array] = []
    for data in files:
        frames.append(images.read(io.BytesIO(data)))
        if frames[-1].shape != frames[0].shape:
            raise ImageError("The photos of a burst must all be of one size.")
        if frames[0].size // 3 * len(files) > MAX_PIXELS:
            raise ImageError(f"A burst has at most {MAX_PIXELS // 10**6} megapixels in all.")
    return frames


def _sampled(capture: cv2.VideoCapture) -> list[Array]:
    """Evenly spaced frames. A header may not know the length, so the spacing doubles as needed."""
    too_long = ImageError(f"The video is longer than {MAX_SECONDS} seconds.")
    count, rate = capture.get(cv2.CAP_PROP_FRAME_COUNT), capture.get(cv2.CAP_PROP_FPS)
    if (
        max(capture.get(cv2.CAP_PROP_FRAME_WIDTH), capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        > MAX_VIDEO_SIDE
    ):
        raise ImageError(f"The video is more than {MAX_VIDEO_SIDE} pixels across.")
    if rate > 0 and count / rate > MAX_SECONDS + 1:
        raise too_long
    frames: list[Array] = []
    step, number = 1, 0
    while capture.grab():
        if number > _MAX_DECODED or capture.get(cv2.CAP_PROP_POS_MSEC) > 1000 * (MAX_SECONDS + 1):
            raise too_long
        if number % step == 0:
            decoded, frame = capture.retrieve()
            if not decoded or (frames and frame.shape != frames[0].shape):
                raise ImageError(_UNREADABLE)
            frames.append(np.ascontiguousarray(frame[..., ::-1]))
            if len(frames) > MAX_FRAMES or frame.size // 3 * len(frames) > MAX_PIXELS:
                frames, step = frames[::2], 2 * step
        number += 1
    if not frames:
        raise ImageError(_UNREADABLE)
    return frames
