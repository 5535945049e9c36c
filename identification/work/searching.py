"""Answering searches and comparisons."""

from collections import defaultdict
from contextlib import ExitStack
from dataclasses import dataclass, replace

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db.models.fields.files import FieldFile

from dfi import Comparison, Result, api, probes
from dfi.detection.faces import NO_FACE
from dfi.errors import ImageError
from dfi.matching.decisions import Method
from dfi.media import clips, images
from dfi.probes import Probe
from dfi.runtime.progress import Progress
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification import serving
from identification.models import NamedGallery, Photo, ProbeFace, Search, StoredCandidate
from identification.models.keypoints import keypoint_fields
from identification.serving.cache import LoadedIndex, StaleIndexError
from identification.work.watching import Watch


@dataclass(frozen=True)
class ComparisonResult:
    """How alike the main faces of two photos are."""

    decision: str
    reason: str
    method: Method
    notice: str
    score: float
    tau: float


def search(claim: Claim, loaded: LoadedIndex, gallery: int | None, top: int) -> None:
    """Answer a job's unfinished searches, and store each as soon as it is done."""
    if gallery and not NamedGallery.objects.filter(pk=gallery).exists():
        raise ValidationError("The gallery has been deleted.")
    files: dict[int, list[FieldFile]] = defaultdict(list)
    for upload in claim.job.attachments.all():
        files[upload.slot].append(upload.file)
    unfinished = list(claim.job.searches.filter(finished=False, pk__in=files).order_by("pk"))

    def read(row: Search, progress: Progress) -> tuple[Probe, bytes]:
        probe = probes.read(loaded.pipeline, _contents(files[row.pk]), progress).as_one_picture()
        stored = images.reduced(probe.pixels, images.STORED_SIDE)
        shown = dict.fromkeys(probe.shown, stored)
        return replace(probe, shown=shown), images.to_jpeg(stored, quality=92)

    watch = Watch(claim)
    for row, outcome in watch.each(read, unfinished):
        method, row.notice = _usable_method(loaded, row.method)
        row.method = method
        row.model = loaded.index.model.name
        row.finished = True
        results: list[Result[int]] = []
        if isinstance(outcome, ImageError):
            row.error = str(outcome)
        else:
            probe, jpeg = outcome
            row.frames = probe.length
            row.width, row.height = probe.size
            with loaded.lock:
                matcher = loaded.matcher(gallery)
                results = api.search(loaded.pipeline, probe, matcher, method, top, watch.finishing)
            row.error = "" if results else NO_FACE
            # Uploaded before the lock is taken, so that slow storage holds up nobody else.
            row.image.save("probe", ContentFile(jpeg), save=False)
        _store_or_discard(claim, loaded, row, results)


def _store_or_discard(
    claim: Claim, loaded: LoadedIndex, row: Search, results: list[Result[int]]
) -> None:
    """Store a finished search. If it is gone or cannot be stored, delete its uploaded probe."""
    with ExitStack() as unless_stored:
        unless_stored.callback(row.image.delete, save=False)
        with claim.writing():
            loaded.require_in_service()
            if Search.objects.filter(pk=row.pk).exists():
                _store(row, results)
                unless_stored.pop_all()


def _store(row: Search, results: list[Result[int]]) -> None:
    """Save a finished search with its faces and their candidates."""
    owners = {one.photo: one.subject for result in results for one in result.candidates}
    photos = Photo.objects.consenting().in_bulk(owners)
    owners_now = {pk: photo.subject_id for pk, photo in photos.items()}
    if owners_now != owners:
        raise StaleIndexError  # a candidate was erased, merged or withdrawn a moment ago
    row.save(force_update=True)
    for result in results:
        face = ProbeFace.objects.create(
            search=row,
            box=result.face.to_dict()["box"],
            decision=result.decision,
            reason=result.reason,
            **_threshold_fields(result),
            **keypoint_fields(result.face.points, result.face.hidden),
        )
        StoredCandidate.objects.bulk_create(
            StoredCandidate(
                face=face,
                subject_id=candidate.subject,
                photo_id=candidate.photo,
                rank=rank,
                score=candidate.score,
                tau=candidate.tau,
                points=photos[candidate.photo].points,
                hidden=photos[candidate.photo].hidden,
            )
            for rank, candidate in enumerate(result.candidates, 1)
        )


def _threshold_fields(result: Result[int]) -> dict[str, float]:
    if result.thresholds is None:
        return {}
    return {
        "review_threshold": result.thresholds.review,
        "match_threshold": result.thresholds.match,
        "allowance": result.allowance,
    }


def compare(claim: Claim, loaded: LoadedIndex) -> ComparisonResult:
    """Judge whether the main faces of a job's two photos are one person's."""

    def read(pair: list[FieldFile], progress: Progress) -> Comparison:
        first, second = _contents(pair)
        return api.compare_under(loaded.pipeline, loaded.calibration, first, second, progress)

    files: list[FieldFile] = [upload.file for upload in claim.job.attachments.all()]
    ((_, comparison),) = Watch(claim).each(read, [files])
    if isinstance(comparison, ImageError):
        raise comparison
    method, notice = _usable_method(loaded, Method.APPEARANCE)
    return ComparisonResult(
        decision=comparison.decision,
        reason=comparison.reason,
        method=method,
        notice=notice,
        score=round(comparison.score, 4),
        tau=round(comparison.tau, 4),
    )


def _contents(files: list[FieldFile]) -> list[bytes]:
    """Read the files that are worked on together, once there is room for them."""
    try:
        sizes = [file.size for file in files]
        clips.check_burst(sizes)
        images.reserve_for_file(sum(sizes))
        return [storage.read(file) for file in files]
    except FileNotFoundError:
        raise ImageError("The file is gone.") from None


def _usable_method(loaded: LoadedIndex, wanted: str) -> tuple[Method, str]:
    """Return the method that can run, and a notice for the user if that is the fallback."""
    if loaded.pipeline.recogniser:
        return Method(wanted), ""
    return Method.STAR_NET, serving.star_net_notice(loaded.index)
