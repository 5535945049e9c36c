"""A probe is a photo, a video or a burst. Each person in it gives one track."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dfi import tracking
from dfi.detection.faces import NO_FACE, Face, Track
from dfi.errors import ImageError
from dfi.keypoints.drawing import Picture
from dfi.keypoints.points import Array
from dfi.media import clips, formats, images, videos
from dfi.media.images import PhotoLike
from dfi.media.pyramid import Pyramid
from dfi.pipeline import Pipeline
from dfi.runtime.progress import Progress, quiet


@dataclass(frozen=True)
class Probe:
    """The tracks found in a probe, with the frames that show them."""

    shown: dict[int, Array]  # the frames that the tracks refer to
    tracks: list[Track]
    length: int = 1  # frames looked at
    original: tuple[int, int] | None = None  # its width and height; it may be shown reduced

    @property
    def size(self) -> tuple[int, int]:
        """Return the width and height of the picture that the faces' coordinates refer to."""
        return self.original or (self.pixels.shape[1], self.pixels.shape[0])

    @property
    def pixels(self) -> Array:
        """Return the first frame that is shown."""
        return next(iter(self.shown.values()))

    def faces(self) -> list[Face]:
        """Return each track's face, able to draw itself on its frame."""
        scale = self.pixels.shape[1] / self.size[0]
        pictures = {frame: Picture(pixels, scale) for frame, pixels in self.shown.items()}
        return [replace(track.face, picture=pictures[track.frame]) for track in self.tracks]

    def as_one_picture(self) -> "Probe":
        """Lay the frames out in rows, when no one frame shows every face."""
        if len(self.shown) == 1:
            return self
        columns = math.isqrt(len(self.shown))
        grid = np.array([columns, math.ceil(len(self.shown) / columns)])
        height, width, _ = self.pixels.shape
        sheet = np.zeros((grid[1] * height, grid[0] * width, 3), np.uint8)
        corners = {}
        for place, (frame, pixels) in enumerate(self.shown.items()):
            row, column = divmod(place, columns)
            sheet[row * height : (row + 1) * height, column * width : (column + 1) * width] = pixels
            corners[frame] = np.array([column, row]) * self.size
        tracks = [
            Track(track.face.moved(1, -corners[track.frame]), track.aligned)
            for track in self.tracks
        ]
        return Probe({0: sheet}, tracks, self.length, tuple((grid * self.size).tolist()))


def of_photo(pipeline: Pipeline, photo: PhotoLike, progress: Progress = quiet) -> Probe:
    """Read a probe from a path or from bytes, which may be a video's, or from a decoded image."""
    if isinstance(photo, images.Encoded):
        return read(pipeline, [images.as_bytes(photo)], progress)
    return of_frames(pipeline, [images.as_pixels(photo)])


def of_pair(
    pipeline: Pipeline, first: PhotoLike, second: PhotoLike, progress: Progress = quiet
) -> list[Probe]:
    """Read two photos that must each show a face. An error says which of them it is about."""
    pair = []
    for which, photo in (("first", first), ("second", second)):
        try:
            probe = of_photo(pipeline, photo, progress)
            if not probe.tracks:
                raise ImageError(NO_FACE)
        except ImageError as error:
            raise ImageError(f"The {which} photo: {error}") from None
        pair.append(probe)
    return pair


def read(pipeline: Pipeline, files: Sequence[bytes], progress: Progress = quiet) -> Probe:
    """Read one photo, one video, or the photos of a burst. A clip reports its progress."""
    if len(files) > 1:
        burst = clips.Burst(files)
        return _of_clip(pipeline, burst.frames, progress, burst.size)
    if formats.container(files[0]):
        return _of_clip(pipeline, videos.Video(files[0]).frames, progress)
    return of_frames(pipeline, [images.as_pixels(files[0])])


def of_frames(pipeline: Pipeline, frames: Sequence[Array]) -> Probe:
    """Find the tracks in one decoded photo, or in the frames of a clip."""
    if len(frames) > 1:
        return _of_clip(pipeline, lambda _: iter(frames), quiet)
    photo = Pyramid(frames[0])
    tracks = [Track.of(photo, face) for face in pipeline.faces(photo)]
    shown = images.reduced(photo, clips.FRAME_SIDE)  # results wait in memory, several at a time
    return Probe({0: shown}, tracks, original=(photo.shape[1], photo.shape[0]))


def _of_clip(
    pipeline: Pipeline,
    frames: clips.Frames,
    progress: Progress,
    original: tuple[int, int] | None = None,
) -> Probe:
    """Find the tracks in a clip. `original` is its size, if its frames come reduced."""
    clip = tracking.follow(pipeline, frames, progress)
    size = original or clip.size
    scale = size[0] / clip.size[0]
    tracks = [replace(track, face=track.face.moved(scale)) for track in clip.tracks]
    return Probe(clip.shown, tracks, clip.length, size)
