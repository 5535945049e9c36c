"""A probe is a photo, a video or a burst. Each person in it gives one track."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dfi import tracking
from dfi.detection import detectors
from dfi.detection.faces import NO_FACE, Face, Track
from dfi.errors import ImageError
from dfi.keypoints.drawing import Picture
from dfi.keypoints.points import Array
from dfi.media import clips, images
from dfi.media.images import PhotoLike
from dfi.pipeline import Pipeline


@dataclass(frozen=True)
class Probe:
    """The tracks found in a probe, with the frames that show them."""

    shown: dict[int, Array]  # the frames that the tracks refer to
    tracks: list[Track]
    length: int = 1  # frames looked at
    original: tuple[int, int] | None = None  # its width and height, if it is shown reduced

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
        """Stack the frames one below the other, when no one frame shows every face."""
        if len(self.shown) == 1:
            return self
        top = {frame: place * len(self.pixels) for place, frame in enumerate(self.shown)}
        tracks = [
            Track(track.face.moved(1, np.array([0, -top[track.frame]])), track.aligned)
            for track in self.tracks
        ]
        return Probe({0: np.vstack(list(self.shown.values()))}, tracks, self.length)


def of_photo(pipeline: Pipeline, photo: PhotoLike) -> Probe:
    """Read a probe from a path or from bytes, which may be a video's, or from a decoded image."""
    if isinstance(photo, images.Encoded):
        return read(pipeline, [images.as_bytes(photo)])
    return of_frames(pipeline, [images.as_pixels(photo)])


def of_pair(pipeline: Pipeline, first: PhotoLike, second: PhotoLike) -> list[Probe]:
    """Read two photos that must each show a face. An error says which of them it is about."""
    pair = []
    for which, photo in (("first", first), ("second", second)):
        try:
            probe = of_photo(pipeline, photo)
            if not probe.tracks:
                raise ImageError(NO_FACE)
        except ImageError as error:
            raise ImageError(f"The {which} photo: {error}") from None
        pair.append(probe)
    return pair


def read(pipeline: Pipeline, files: Sequence[bytes]) -> Probe:
    """Read one photo, one video, or the photos of a burst."""
    if len(files) > 1 or clips.is_video(files[0]):
        return of_frames(pipeline, clips.read(files))
    glance = images.glance(files[0], detectors.GLANCE)
    return _close_up(pipeline, glance) or of_frames(pipeline, [glance.whole()])


def _close_up(pipeline: Pipeline, glance: images.Glance) -> Probe | None:
    """Read a large photo of large faces from its reduced copy. Return None for any other."""
    if glance.factor == 1 or not isinstance(pipeline.detector, detectors.YuNet):
        return None
    found = pipeline.detector.close_up(glance.pixels)
    faces = pipeline.faces(glance.pixels, found) if found else []
    if not faces:
        return None
    tracks = [
        replace(Track.of(glance.pixels, face), face=face.moved(glance.factor)) for face in faces
    ]
    return Probe({0: glance.pixels}, tracks, original=glance.size)


def of_frames(pipeline: Pipeline, frames: Sequence[Array]) -> Probe:
    """Find the tracks in one decoded photo, or in the frames of a clip."""
    if len(frames) == 1:
        (pixels,) = frames
        return Probe({0: pixels}, [Track.of(pixels, face) for face in pipeline.faces(pixels)])
    tracks = tracking.tracks(pipeline, frames)
    used = sorted({track.frame for track in tracks}) or [0]
    return Probe({frame: frames[frame] for frame in used}, tracks, len(frames))
