"""Following faces through the frames of a clip, so that each person gives one track.

The clip is read twice, and never held whole: first to see who is where, then to cut each person
out of the frames that show them best.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, replace

import numpy as np

from dfi.detection.faces import Face, Track
from dfi.detection.finder import MAX_FACES
from dfi.errors import ImageError
from dfi.keypoints import temporal
from dfi.keypoints.cards import POOLED_FRAMES
from dfi.keypoints.points import Array
from dfi.keypoints.temporal import REACH
from dfi.media import images
from dfi.media.clips import Frames
from dfi.media.pyramid import Pyramid
from dfi.pipeline import Pipeline
from dfi.recognition import alignment
from dfi.recognition.alignment import AlignedFace
from dfi.recognition.templates import unit
from dfi.runtime.progress import Progress

_EVIDENCE = 4  # frames a track
_CANDIDATES = 2 * _EVIDENCE  # among which they are chosen
_LONGEST_PATH = 100  # sightings, after which those that cannot become evidence are forgotten
_GAP = 6  # frames for which a face may be lost
_SAME_PERSON = 0.4  # the cosine below which a face in the same place is taken for somebody else
_SHOWN_PIXELS = 20_000_000  # of all the frames that are kept to show the faces
_FIRST_READING = 0.7  # its share of the progress


@dataclass(frozen=True)
class FollowedClip:
    """A track for each person in a clip, with the frames that show them."""

    tracks: list[Track]
    shown: dict[int, Array]  # by frame; they may be reduced
    size: tuple[int, int]  # the frames' width and height
    length: int  # frames looked at


@dataclass(frozen=True, eq=False)
class _Sighting:
    """One face in one frame."""

    frame: int
    face: Face
    vector: Array | None

    @property
    def obscurity(self) -> tuple[int, float]:
        """Sort the least covered face first, and among those the most clearly seen."""
        return self.face.occlusion.bit_count(), self.face.uncertainty


class _Path:
    """One person's sightings, in order of time."""

    def __init__(self, first: _Sighting) -> None:
        self.sightings = [first]
        self.clearest = first

    def add(self, sighting: _Sighting) -> None:
        """Append a sighting. A long path keeps only its best, its last, and those around them."""
        self.sightings.append(sighting)
        self.clearest = min(self.clearest, sighting, key=lambda one: one.obscurity)
        if len(self.sightings) > _LONGEST_PATH:
            kept = {near for one in (*self.best(), sighting) for near in self.around(one)}
            self.sightings = [one for one in self.sightings if one in kept]

    def best(self) -> list[_Sighting]:
        """Return the sightings in which the face is least covered and best seen."""
        alike = [
            one
            for one in self.sightings
            if one.face.occlusion == self.clearest.face.occlusion and _alike(self.clearest, one)
        ]
        return sorted(alike, key=lambda one: one.obscurity)[:_CANDIDATES]

    def around(self, middle: _Sighting) -> list[_Sighting]:
        """Return a sighting with the neighbours over which its points are pooled."""
        return [one for one in self.sightings if abs(one.frame - middle.frame) <= REACH]


def follow(pipeline: Pipeline, frames: Frames, progress: Progress) -> FollowedClip:
    """Make a track for each person, of the frames in which they are best seen."""

    def finding(share: float) -> None:
        progress(_FIRST_READING * share, "Finding faces")

    paths: list[_Path] = []
    for frame, pixels in enumerate(frames(finding)):
        _link(paths, _sightings(pipeline, frame, Pyramid(pixels)))
    tracks, shown = _cut_out(pipeline, frames, _evidence(paths), progress)
    return FollowedClip(tracks, shown, (pixels.shape[1], pixels.shape[0]), frame + 1)


def _cut_out(
    pipeline: Pipeline, frames: Frames, evidence: dict[_Path, list[_Sighting]], progress: Progress
) -> tuple[list[Track], dict[int, Array]]:
    """Read a clip as far as its evidence goes, and return the tracks and the frames to show."""
    # A sighting is due once the last of its neighbours has been read.
    due: dict[int, list[tuple[_Path, _Sighting]]] = defaultdict(list)
    for path, sightings in evidence.items():
        for sighting in sightings:
            due[path.around(sighting)[-1].frame].append((path, sighting))
    to_show = {sightings[0].frame for sightings in evidence.values()} or {0}
    total = sum(map(len, evidence.values())) or 1
    recent: dict[int, Array] = {}
    shown: dict[int, Array] = {}
    made: dict[_Sighting, Track] = {}

    def report() -> None:
        share = _FIRST_READING + (1 - _FIRST_READING) * len(made) / total
        progress(share, "Choosing each face's best frames")

    for frame, pixels in enumerate(frames(lambda _: report())):
        recent[frame] = pixels
        recent.pop(frame - POOLED_FRAMES, None)
        if frame in to_show:
            shown[frame] = _as_shown(pixels, among=len(to_show))
        for path, sighting in due.pop(frame, []):
            report()
            made[sighting] = _pooled(pipeline, recent, path, sighting)
        if not due:
            break
    tracks = [
        replace(made[sightings[0]], aligned=[made[one].aligned[0] for one in sightings])
        for sightings in evidence.values()
    ]
    return tracks, shown


def _as_shown(pixels: Array, among: int) -> Array:
    """Reduce a frame, so that this many of them take little memory."""
    height, width, _ = pixels.shape
    scale = math.sqrt(_SHOWN_PIXELS / (among * height * width))
    return images.reduced(pixels, min(images.STORED_SIDE, int(scale * max(height, width))))


def _evidence(paths: list[_Path]) -> dict[_Path, list[_Sighting]]:
    """Choose each path's sightings to judge, the one to show first.

    To show as few frames as will do, each path prefers those of its best that most paths share.
    """
    best = {path: path.best() for path in paths}
    wanted = Counter(one.frame for sightings in best.values() for one in sightings)
    return {
        path: sorted(sightings, key=lambda one: (-wanted[one.frame], one.frame))[:_EVIDENCE]
        for path, sightings in best.items()
    }


def _pooled(pipeline: Pipeline, frames: dict[int, Array], path: _Path, middle: _Sighting) -> Track:
    """Make the track of one sighting, with its points pooled over nearby frames."""
    near = path.around(middle)
    clip = temporal.Clip(
        pipeline.keypoint_model,
        [frames[one.frame] for one in near],
        [one.face.points for one in near],
    )
    points = clip.pooled(near.index(middle), middle.face.hidden)
    aligned = AlignedFace.of(frames[middle.frame], points)
    return Track(replace(middle.face, points=points), [aligned], middle.frame)


def _alike(a: _Sighting, b: _Sighting) -> bool:
    """Tell whether two sightings may be of one person.

    Without a recogniser nothing shows that a covered face and a bare one are, so they stay apart.
    """
    if a.vector is None or b.vector is None:
        return a.face.occlusion == b.face.occlusion
    return bool(a.vector @ b.vector > _SAME_PERSON)


def _link(paths: list[_Path], seen: list[_Sighting]) -> None:
    """Link one frame's faces to the paths so far, cheapest link first. The rest begin paths."""
    links = sorted(
        (cost, new, old)
        for old, path in enumerate(paths)
        for new, sighting in enumerate(seen)
        if (cost := _link_cost(path, sighting)) < 1
    )
    linked = set()
    for _, new, old in links:
        if new not in linked and paths[old].sightings[-1].frame < seen[new].frame:
            paths[old].add(seen[new])
            linked.add(new)
    paths += [_Path(sighting) for new, sighting in enumerate(seen) if new not in linked]
    if len(paths) > MAX_FACES:
        raise ImageError(f"The clip has more than {MAX_FACES} faces. Cut it into parts.")


def _sightings(pipeline: Pipeline, frame: int, picture: Pyramid) -> list[_Sighting]:
    """Find a frame's faces, and describe them in one batch if there is a recogniser."""
    faces = pipeline.faces.upright(picture)
    if pipeline.recogniser is None or not faces:
        return [_Sighting(frame, face, None) for face in faces]
    aligned = np.stack([alignment.align(picture, face.points) for face in faces])
    vectors = unit(pipeline.recogniser.embed(aligned))
    return [_Sighting(frame, face, vector) for face, vector in zip(faces, vectors, strict=True)]


def _link_cost(path: _Path, new: _Sighting) -> float:
    """Return less than 1 if a face looks like the path's, and is near where that left off."""
    last = path.sightings[-1]
    if not (_alike(path.clearest, new) or _alike(last, new)):
        return np.inf
    recognised = new.vector is not None
    if new.frame - last.frame > _GAP and not recognised:
        return np.inf
    distance = np.linalg.norm(new.face.points.mean(axis=0) - last.face.points.mean(axis=0))
    reach = (4 if recognised else 0.7) * last.face.box[2:].max()
    return float(distance / reach)
