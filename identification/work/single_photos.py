"""Answering verifications, comparisons and detections."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from django.db.models.fields.files import FieldFile

from dfi import Result, probes
from dfi.detection.faces import FaceDict
from dfi.errors import ImageError
from dfi.matching import matcher
from dfi.matching.decisions import Decision, Method
from dfi.probes import Probe
from dfi.runtime.progress import Progress
from dfi_web.jobs.runner import Claim
from identification.services import verifications
from identification.serving.cache import LoadedIndex
from identification.work import reading, recording
from identification.work.watching import Watch

Value = TypeVar("Value")


@dataclass(frozen=True)
class ComparedPhoto:
    """Which face of a photo was compared."""

    box: list[int]
    faces: int
    width: int
    height: int


@dataclass(frozen=True)
class ComparisonResult:
    """How alike the main faces of two photos are."""

    decision: str
    reason: str
    method: Method
    notice: str
    score: float
    tau: float
    review_threshold: float | None
    match_threshold: float | None
    first: ComparedPhoto
    second: ComparedPhoto


@dataclass(frozen=True)
class DetectionResult:
    """A photo's size and its faces."""

    width: int
    height: int
    faces: list[FaceDict]


def verify(claim: Claim, loaded: LoadedIndex) -> None:
    """Answer the job's verification, if it has not been answered or deleted."""
    row = claim.job.searches.filter(finished=False).first()
    if row is None:
        return
    subject = verifications.require_verifiable(row.claimed)
    files = _uploads(claim)
    if not files:  # it was deleted a moment ago
        return
    ((_, read),) = Watch(claim).each(partial(reading.of_search, loaded.pipeline, row), [files])
    results = []
    if not isinstance(read, ImageError) and read.probe.tracks:
        results.append(_verify_main_face(loaded, read.probe, subject.pk))
    recording.finish(claim, loaded, row, read, results)


def _verify_main_face(loaded: LoadedIndex, probe: Probe, subject: int) -> Result[int]:
    (template,) = loaded.pipeline.templates(probe.tracks[:1])
    with loaded.lock:
        judgement = loaded.matcher().verify(template, subject)
    reason = judgement.reason
    if judgement.decision == Decision.NO_MATCH and judgement.candidates:
        reason = "This face is no more like theirs than strangers' often are."
    if len(probe.tracks) > 1:
        reason += f" The photo shows {len(probe.tracks)} faces, and only the main one was checked."
    method = loaded.pipeline.usable(Method.APPEARANCE)
    return Result.of(probe.faces()[0], replace(judgement, reason=reason.strip()), method)


def compare(claim: Claim, loaded: LoadedIndex) -> ComparisonResult:
    """Judge whether the main faces of a job's two photos are one person's."""

    def read_pair(encoded: list[bytes], progress: Progress) -> list[Probe]:
        return probes.of_pair(loaded.pipeline, encoded[0], encoded[1], progress)

    first, second = _watched(claim, read_pair)
    templates = loaded.pipeline.templates([first.tracks[0], second.tracks[0]])
    judgement = matcher.compare(loaded.calibration, *templates)
    (candidate,) = judgement.candidates
    thresholds = judgement.thresholds
    method, notice = recording.usable_method(loaded, Method.APPEARANCE)
    return ComparisonResult(
        decision=judgement.decision,
        reason=judgement.reason,
        method=method,
        notice=notice,
        score=round(candidate.score, 4),
        tau=round(candidate.tau, 4),
        review_threshold=round(float(thresholds.review), 4) if thresholds else None,
        match_threshold=round(float(thresholds.match), 4) if thresholds else None,
        first=_compared(first),
        second=_compared(second),
    )


def _compared(probe: Probe) -> ComparedPhoto:
    return ComparedPhoto(probe.faces()[0].to_dict()["box"], len(probe.tracks), *probe.size)


def detect(claim: Claim, loaded: LoadedIndex) -> DetectionResult:
    """Find the faces in the job's photo."""
    probe = _watched(claim, partial(probes.read, loaded.pipeline)).as_one_picture()
    return DetectionResult(*probe.size, [face.to_dict() for face in probe.faces()])


def _uploads(claim: Claim) -> list[FieldFile]:
    return [upload.file for upload in claim.job.attachments.all()]


def _watched(claim: Claim, read: Callable[[list[bytes], Progress], Value]) -> Value:
    """Read a job's files while its progress is reported. A bad file fails the job."""

    def read_files(files: list[FieldFile], progress: Progress) -> Value:
        return read(reading.contents(files), progress)

    ((_, value),) = Watch(claim).each(read_files, [_uploads(claim)])
    if isinstance(value, ImageError):
        raise value
    return value
