"""A probe is a photo, a video or a burst. Each face in it is followed, and gives one track."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dfi.detection import detectors
from dfi.detection.faces import Face, Track
from dfi.keypoints.points import Array
from dfi.media import clips, images
from dfi.pipeline import Pipeline, track_of
from dfi.recognition import recogniser

_EVIDENCE = 4  # frames a track
_GAP = 6  # frames for which a face may be lost
_SAME_PERSON = 0.4  # the cosine below which a face in the same place is taken for somebody else


@dataclass(frozen=True)
class Probe:
    shown: dict[int, Array]  # the frames that the tracks refer to
    tracks: list[Track]
    length: int = 1  # frames looked at
    original: tuple[int, int] | None = None  # its width and height, if it is shown reduced

    @property
    def size(self) -> tuple[int, int]:
        """Of the picture that the faces' coordinates refer to."""
        return self.original or (self.pixels.shape[1], self.pixels.shape[0])

    @property
    def pixels(self) -> Array:
        return next(iter(self.shown.values()))

    def as_one_picture(self) -> "Probe":
        """When no one frame shows every face, the frames that do, one below the other."""
        if len(self.shown) == 1:
            return self
        top = {frame: place * len(self.pixels) for place, frame in enumerate(self.shown)}
        tracks = [
            Track(one.face.moved(1, np.array([0, -top[one.frame]])), one.aligned)
            for one in self.tracks
        ]
        return Probe({0: np.vstack(list(self.shown.values()))}, tracks, self.length)


@dataclass(frozen=True)
class _Sighting:
    frame: int
    face: Face
    vector: Array | None

    @property
    def flaws(self) -> tuple[int, float]:
        return self.face.occlusion.bit_count(), self.face.uncertainty


def read(pipeline: Pipeline, files: Sequence[bytes]) -> Probe:
    if len(files) > 1 or clips.is_video(files[0]):
        return of_frames(pipeline, clips.read(files))
    glance = images.glance(files[0], detectors.GLANCE)
    return _close_up(pipeline, glance) or of_frames(pipeline, [glance.whole()])


def _close_up(pipeline: Pipeline, glance: images.Glance) -> Probe | None:
    """A large photo of large faces need not be decoded or searched in full."""
    if glance.factor == 1 or not isinstance(pipeline.detector, detectors.YuNet):
        return None
    found = pipeline.detector.close_up(glance.pixels)
    faces = pipeline.faces(glance.pixels, found) if found else []
    tracks = [replace(track_of(glance.pixels, one), face=one.moved(glance.factor)) for one in faces]
    return Probe({0: glance.pixels}, tracks, original=glance.size) if tracks else None


def of_frames(pipeline: Pipeline, frames: Sequence[Array]) -> Probe:
    if len(frames) == 1:
        return Probe(
            {0: frames[0]}, [track_of(frames[0], face) for face in pipeline.faces(frames[0])]
        )
    from dfi.keypoints import temporal  # which loads PyTorch

    paths = _follow(pipeline, frames)
    best = [_best(path) for path in paths]
    # Show as few frames as will do: each track takes the one of its best that most tracks share.
    wanted = Counter(
        path[place].frame for path, places in zip(paths, best, strict=True) for place in places
    )
    tracks = []
    for path, places in zip(paths, best, strict=True):
        places.sort(key=lambda place: (-wanted[path[place].frame], path[place].frame))
        clip = temporal.Clip(
            pipeline.keypoint_model, [frames[s.frame] for s in path], [s.face.points for s in path]
        )
        pooled = {
            place: clip.pooled(place, path[place].face.hidden) for place in places[:_EVIDENCE]
        }
        aligned = [
            recogniser.align(frames[path[place].frame], points) for place, points in pooled.items()
        ]
        shown = path[places[0]]
        tracks.append(Track(replace(shown.face, points=pooled[places[0]]), aligned, shown.frame))
    used = sorted({track.frame for track in tracks}) or [0]
    return Probe({frame: frames[frame] for frame in used}, tracks, len(frames))


def _best(path: list[_Sighting]) -> list[int]:
    """The places in the path where the face is least covered and best seen."""
    order = sorted(range(len(path)), key=lambda place: path[place].flaws)
    first = path[order[0]]
    alike = [
        p
        for p in order
        if path[p].face.occlusion == first.face.occlusion and _alike(first, path[p])
    ]
    return alike[: 2 * _EVIDENCE]


def _alike(a: _Sighting, b: _Sighting) -> bool:
    return a.vector is None or b.vector is None or bool(a.vector @ b.vector > _SAME_PERSON)


def _follow(pipeline: Pipeline, frames: Sequence[Array]) -> list[list[_Sighting]]:
    paths: list[list[_Sighting]] = []
    for number, pixels in enumerate(frames):
        seen = [_sighting(pipeline, number, pixels, face) for face in pipeline.faces(pixels)]
        links = sorted(
            (cost, new, old)
            for old, path in enumerate(paths)
            for new, sighting in enumerate(seen)
            if (cost := _link_cost(path, sighting)) < 1
        )
        linked = set()
        for _, new, old in links:
            if new not in linked and paths[old][-1].frame < number:
                paths[old].append(seen[new])
                linked.add(new)
        paths += [[sighting] for new, sighting in enumerate(seen) if new not in linked]
    return paths


def _sighting(pipeline: Pipeline, number: int, pixels: Array, face: Face) -> _Sighting:
    if pipeline.recogniser is None:
        return _Sighting(number, face, None)
    return _Sighting(
        number, face, pipeline.recogniser.embed(recogniser.align(pixels, face.points)[None])[0]
    )


def _link_cost(path: list[_Sighting], new: _Sighting) -> float:
    """Below 1 if the face is near where the path left off, and is not plainly another person."""
    last, clearest = path[-1], min(path, key=lambda sighting: sighting.flaws)
    same = _alike(clearest, new) or _alike(last, new)
    if not same and new.face.occlusion == clearest.face.occlusion:
        return np.inf
    moved = (
        np.linalg.norm(new.face.points.mean(axis=0) - last.face.points.mean(axis=0))
        / last.face.box[2:].max()
    )
    recognised = same and new.vector is not None
    if new.frame - last.frame > _GAP and not recognised:
        return np.inf
    return float(moved / (4 if recognised else 0.7))
