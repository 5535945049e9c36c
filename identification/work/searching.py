"""Answering searches and comparisons."""

from collections import defaultdict
from dataclasses import dataclass

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db.models.fields.files import FieldFile

from dfi import probes
from dfi.detection.faces import NO_FACE, Track
from dfi.errors import ImageError
from dfi.keypoints.occlusion import VIEWS
from dfi.matching.decisions import Method
from dfi.matching.matcher import Matcher
from dfi.media import images
from dfi.pipeline import Result
from dfi.probes import Probe
from dfi.runtime import parallel
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification import serving
from identification.models import NamedGallery, Photo, ProbeFace, Search, StoredCandidate
from identification.models.keypoints import keypoint_fields
from identification.serving.cache import LoadedIndex, StaleIndexError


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

    def read(row: Search) -> tuple[Probe, bytes]:
        probe = _read_probe(loaded, files[row.pk]).as_one_picture()
        jpeg = images.to_jpeg(probe.pixels, longest=images.STORED_SIDE, quality=92)
        return probe, jpeg

    for done, (row, outcome) in enumerate(parallel.each(read, unfinished)):
        claim.report(done / len(unfinished), f"Photo {done + 1} of {len(unfinished)}")
        method, row.notice = _usable_method(loaded, row.method)
        row.method = method
        row.model = loaded.index.model.name
        row.finished = True
        results: list[Result[int]] = []
        if isinstance(outcome, ImageError):
            row.error = str(outcome)
        else:
            probe, jpeg = outcome
            row.image = ContentFile(jpeg, "probe")
            row.frames = probe.length
            row.width, row.height = probe.size
            with loaded.lock:
                matcher = loaded.matcher(gallery)
                results = loaded.pipeline.identify(probe.tracks, matcher, method, top)
            row.error = "" if results else NO_FACE
        with claim.writing():
            loaded.require_in_service()
            if Search.objects.filter(pk=row.pk).exists():
                _store(row, results)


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
            box=result.face.as_json()["box"],
            decision=result.decision,
            reason=result.reason,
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


def compare(claim: Claim, loaded: LoadedIndex) -> ComparisonResult:
    """Search for the second photo's main face in a gallery of the first photo's alone."""
    first_upload, second_upload = claim.job.attachments.all()
    first = _main_face(loaded, first_upload.file, "first")
    second = _main_face(loaded, second_upload.file, "second")
    matcher: Matcher[int] = Matcher(loaded.calibration)
    matcher.add(0, 0, loaded.pipeline.describe(first, VIEWS))
    method, notice = _usable_method(loaded, Method.APPEARANCE)
    (result,) = loaded.pipeline.identify([second], matcher, method, 1)
    (candidate,) = result.candidates
    return ComparisonResult(
        decision=result.decision,
        reason=result.reason,
        method=method,
        notice=notice,
        score=round(candidate.score, 4),
        tau=round(candidate.tau, 4),
    )


def _main_face(loaded: LoadedIndex, file: FieldFile, which: str) -> Track:
    try:
        probe = _read_probe(loaded, [file])
    except ImageError as error:
        raise ValidationError(f"The {which} photo: {error}") from None
    if not probe.tracks:
        raise ValidationError(f"The {which} photo: {NO_FACE}")
    return probe.tracks[0]


def _read_probe(loaded: LoadedIndex, files: list[FieldFile]) -> Probe:
    try:
        return probes.read(loaded.pipeline, [storage.read(file) for file in files])
    except FileNotFoundError:
        raise ImageError("The file is gone.") from None


def _usable_method(loaded: LoadedIndex, wanted: str) -> tuple[Method, str]:
    """Return the method that can run, and a notice for the user if that is the fallback."""
    if loaded.pipeline.recogniser:
        return Method(wanted), ""
    return Method.STAR_NET, serving.star_net_notice(loaded.index)
