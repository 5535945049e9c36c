"""The library's functions on single photos. Each takes a pipeline, or uses the default one."""

import warnings
from functools import cache

from dfi import probes
from dfi.detection.faces import NO_FACE, Face
from dfi.errors import ImageError
from dfi.keypoints.drawing import Picture
from dfi.keypoints.points import Array
from dfi.matching import decisions, matcher
from dfi.matching.decisions import Key, Method
from dfi.media import images
from dfi.media.images import PhotoLike
from dfi.pipeline import Pipeline
from dfi.probes import Probe
from dfi.recognition.templates import WHOLE
from dfi.results import Comparison, PerFace, Result
from dfi.runtime.progress import Progress, quiet

_TRACKS_AT_ONCE = 8  # between two reports of progress


@cache
def default_pipeline() -> Pipeline:
    """Load the shipped models once, as the environment's settings say."""
    pipeline = Pipeline()
    if pipeline.fallback:
        warnings.warn(pipeline.fallback, stacklevel=3)
    return pipeline


def detect(photo: PhotoLike, *, pipeline: Pipeline | None = None) -> PerFace[Face]:
    """Find each face's box, its 14 keypoints and what is covered."""
    return faces_of(probes.of_photo(pipeline or default_pipeline(), photo))


def compare(photo: PhotoLike, other: PhotoLike, *, pipeline: Pipeline | None = None) -> Comparison:
    """Judge whether the main faces of two photos are one person's. The order does not matter."""
    pipeline = pipeline or default_pipeline()
    first, second = probes.of_pair(pipeline, photo, other)
    templates = pipeline.templates([first.tracks[0], second.tracks[0]])
    judgement = matcher.compare(pipeline.calibration, *templates)
    (candidate,) = judgement.candidates
    return Comparison(
        decision=judgement.decision,
        reason=judgement.reason,
        score=candidate.score,
        tau=candidate.tau,
        method=pipeline.usable(Method.APPEARANCE),
        faces=(first.faces()[0], second.faces()[0]),
    )


def template(photo: PhotoLike, *, pipeline: Pipeline | None = None) -> Array:
    """Return the recogniser's unit vector for a photo's main face: 128 numbers from SFace."""
    pipeline = pipeline or default_pipeline()
    pipeline.require_recogniser()
    made = pipeline.main_template(images.as_pixels(photo))
    if made is None or made.vectors is None:
        raise ImageError(NO_FACE)
    vector: Array = made.vectors[WHOLE]
    return vector


def faces_of(probe: Probe) -> PerFace[Face]:
    """List the faces of a probe that has been read."""
    return PerFace(probe.faces(), Picture(probe.pixels))


def search(
    pipeline: Pipeline,
    probe: Probe,
    enrolled: matcher.Matcher[Key],
    method: Method,
    top: int,
    progress: Progress = quiet,
) -> PerFace[Result[Key]]:
    """Judge each face of a probe that has been read against the enrolled subjects."""
    method = pipeline.usable(method)
    judgements = []
    for done in range(0, len(probe.tracks), _TRACKS_AT_ONCE):
        progress(done / len(probe.tracks), f"Matching face {done + 1} of {len(probe.tracks)}")
        tracks = probe.tracks[done : done + _TRACKS_AT_ONCE]
        judgements += pipeline.identify(tracks, enrolled, method, top)
    judgements = decisions.match_each_subject_once(judgements)
    results = [
        Result.of(face, judgement, method)
        for face, judgement in zip(probe.faces(), judgements, strict=True)
    ]
    return PerFace(results, Picture(probe.pixels))
