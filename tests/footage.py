"""Videos for tests, written as cameras and editors write them."""

import io
from fractions import Fraction

import av
import numpy as np


def encoded(frames, rate=25, format="mp4", codec="libx264", times=None, prepare=None, **options):
    """Encode RGB frames. `times` counts in frames; `prepare` may change the stream first."""
    buffer = io.BytesIO()
    muxing = options.pop("muxing", {})
    with av.open(buffer, "w", format=format, container_options=muxing) as container:
        if codec == "libx264":
            options = {"preset": "ultrafast", "crf": "16"} | options
        stream = container.add_stream(codec, rate, options=options)
        encoder = stream.codec_context
        encoder.height, encoder.width, _ = frames[0].shape
        encoder.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if prepare:
            prepare(stream)
        for time, pixels in zip(times or range(len(frames)), frames, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), format="rgb24")
            frame.pts, frame.time_base = time, Fraction(1, rate)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return buffer.getvalue()


def greys(levels, shape=(32, 48)):
    return [np.full((*shape, 3), level, np.uint8) for level in levels]
