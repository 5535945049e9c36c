"""What videos and bursts have in common, and the frames of a burst of photos."""

import io
from collections.abc import Callable, Iterator, Sequence

from dfi.errors import ImageError
from dfi.keypoints.points import Array
from dfi.media import images
from dfi.runtime import memory

MAX_PHOTOS = 30
MAX_PIXELS = 300_000_000  # of a whole burst
MAX_BYTES = 3 * images.MAX_BYTES  # likewise
FRAME_SIDE = 4096  # the most that a video may have, and to which a burst's photos are reduced
HELD_FRAMES = 10  # the most that are in memory as RGB: those that are pooled, and copies

Report = Callable[[float], None]  # takes the share of a clip that has been read
Frames = Callable[[Report], Iterator[Array]]  # each call reads the same frames, all of one size


def check_burst(sizes: Sequence[int]) -> None:
    """Refuse a burst by its files' sizes in bytes, before they are read."""
    if len(sizes) > MAX_PHOTOS:
        raise ImageError(f"A burst has at most {MAX_PHOTOS} photos.")
    if sum(sizes) > MAX_BYTES:
        raise ImageError(f"A burst has at most {MAX_BYTES // 2**20} MB in all.")


class Burst:
    """Photos of one scene, decoded one at a time."""

    def __init__(self, files: Sequence[bytes]) -> None:
        check_burst([len(data) for data in files])
        self._files = files
        decoding = max(map(images.decoding_memory, files))
        pixels = [images.pixel_count(io.BytesIO(data)) for data in files]
        if sum(pixels) > MAX_PIXELS:
            raise ImageError(f"A burst has at most {MAX_PIXELS // 10**6} megapixels in all.")
        held = 3 * sum(min(count, FRAME_SIDE**2) for count in pixels[:HELD_FRAMES])
        needed = sum(map(len, files)) + decoding + held
        if needed > memory.BUDGET:
            raise ImageError("These photos are too large for a burst. Reduce them, or send fewer.")
        memory.reserve(needed)
        height, width, _ = images.as_pixels(files[0]).shape
        self.size = (width, height)

    def frames(self, report: Report) -> Iterator[Array]:
        """Yield the photos, reduced to `FRAME_SIDE`."""
        for done, data in enumerate(self._files):
            report(done / len(self._files))
            yield self._frame(data)

    def _frame(self, data: bytes) -> Array:
        pixels = images.as_pixels(data)
        if pixels.shape[1::-1] != self.size:
            raise ImageError("The photos of a burst must all be of one size.")
        return images.reduced(pixels, FRAME_SIDE)
