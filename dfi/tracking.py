"""Following faces through the frames of a clip, so that each person gives one track."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dfi.detection.faces import Face, Track
from dfi.keypoints import temporal
from dfi.keypoints.points import Array
from dfi.pipeline import Pipeline
from dfi.recognition import alignment
from dfi.recognition.alignment import AlignedFace
from dfi.recognition.templates import unit

_EVIDENCE = 4  # frames a track
_GAP = 6  # frames for which a face may be lost
_SAME_PERSON = 0.4  # the cosine below which a face in the same place is taken for somebody else


@dataclass(frozen=True)
class _Sighting:
    """One face in one frame."""

    frame: int
    face: Face
    vector: Array | None

    @property
    def obscurity(self) -> tuple[int, float]:
        """Sort the least covered face first, and among those the most clearly seen."""
        return self.face.occlusion.bit_count(), self.face.uncertainty


_Path = list[_Sighting]  # one person's sightings, in order of time


def tracks(pipeline: Pipeline, frames: Sequence[Array]) -> list[Track]:
    """Return a track for each person, made of the frames in which they are best seen."""
    paths = _follow(pipeline, frames)
    best = [_best_places(path) for path in paths]
    # Show as few frames as will do: each track takes the one of its best that most tracks share.
    wanted = Counter(
        path[place].frame for path, places in zip(paths, best, strict=True) for place in places
    )
    made = []
    for path, places in zip(paths, best, strict=True):
        places.sort(key=lambda place: (-wanted[path[place].frame], path[place].frame))
        made.append(_track(pipeline, frames, path, places[:_EVIDENCE]))
    return made


def _track(pipeline: Pipeline, frames: Sequence[Array], path: _Path, places: list[int]) -> Track:
    """Align the face at these places of its path, with points pooled over nearby frames."""
    own_frames = [frames[sighting.frame] for sighting in path]
    own_points = [sighting.face.points for sighting in path]
    clip = temporal.Clip(pipeline.keypoint_model, own_frames, own_points)
    pooled = {place: clip.pooled(place, path[place].face.hidden) for place in places}
    aligned = [AlignedFace.of(own_frames[place], points) for place, points in pooled.items()]
    shown = path[places[0]]
    return Track(replace(shown.face, points=pooled[places[0]]), aligned, shown.frame)


def _best_places(path: _Path) -> list[int]:
    """Return the places in a path where the face is least covered and best seen."""
    order = sorted(range(len(path)), key=lambda place: path[place].obscurity)
    best = path[order[0]]
    alike = [
        place
        for place in order
        if path[place].face.occlusion == best.face.occlusion and _alike(best, path[place])
    ]
    return alike[: 2 * _EVIDENCE]


def _alike(a: _Sighting, b: _Sighting) -> bool:
    """Tell whether two sightings may be of one person.

    Without a recogniser nothing shows that a covered face and a bare one are, so they stay apart.
    """
    if a.vector is None or b.vector is None:
        return a.face.occlusion == b.face.occlusion
    return bool(a.vector @ b.vector > _SAME_PERSON)


def _follow(pipeline: Pipeline, frames: Sequence[Array]) -> list[_Path]:
    """Link each frame's faces to the paths so far, cheapest link first."""
    paths: list[_Path] = []
    for frame, pixels in enumerate(frames):
        seen = [_sighting(pipeline, frame, pixels, face) for face in pipeline.faces(pixels)]
        links = sorted(
            (cost, new, old)
            for old, path in enumerate(paths)
            for new, sighting in enumerate(seen)
            if (cost := _link_cost(path, sighting)) < 1
        )
        linked = set()
        for _, new, old in links:
            if new not in linked and paths[old][-1].frame < frame:
                paths[old].append(seen[new])
                linked.add(new)
        paths += [[sighting] for new, sighting in enumerate(seen) if new not in linked]
    return paths


def _sighting(pipeline: Pipeline, frame: int, pixels: Array, face: Face) -> _Sighting:
    if pipeline.recogniser is None:
        return _Sighting(frame, face, None)
    (vector,) = pipeline.recogniser.embed(alignment.align(pixels, face.points)[None])
    return _Sighting(frame, face, unit(vector))


def _link_cost(path: _Path, new: _Sighting) -> float:
    """Return less than 1 if a face looks like the path's, and is near where that left off."""
    last = path[-1]
    clearest = min(path, key=lambda sighting: sighting.obscurity)
    if not (_alike(clearest, new) or _alike(last, new)):
        return np.inf
    recognised = new.vector is not None
    if new.frame - last.frame > _GAP and not recognised:
        return np.inf
    distance = np.linalg.norm(new.face.points.mean(axis=0) - last.face.points.mean(axis=0))
    reach = (4 if recognised else 0.7) * last.face.box[2:].max()
    return float(distance / reach)
