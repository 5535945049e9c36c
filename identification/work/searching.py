"""Answering searches and comparisons."""

from collections import defaultdict
from typing import Any

from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile

from dfi import probes
from dfi.detection.faces import NO_FACE
from dfi.errors import ImageError
from dfi.keypoints.occlusion import VIEWS
from dfi.matching import matcher
from dfi.matching.decisions import Method
from dfi.media import images
from dfi.pipeline import Result
from dfi.probes import Probe
from dfi.runtime import parallel
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification import serving
from identification.models import NamedGallery, Photo, ProbeFace, Search, StoredCandidate
from identification.models.keypoints import keypoint_fields
from identification.serving import cache as warm


def method_for(loaded: warm.Loaded, wanted: str) -> tuple[Method, str]:
    """The method that can run, and the notice that goes beside each result if it is the lesser."""
    if loaded.pipeline.recogniser:
        return Method(wanted), ""
    return Method.STAR_NET, serving.star_net_notice(loaded.index)


def _probe(loaded: warm.Loaded, files: list[Any]) -> Probe:
    try:
        return probes.read(loaded.pipeline, [storage.read(file) for file in files])
    except FileNotFoundError:
        raise ImageError("The file is gone.") from None


def search(claim: Claim, loaded: warm.Loaded, scope: int | None, top: int) -> None:
    if scope and not NamedGallery.objects.filter(pk=scope).exists():
        raise ValidationError("The gallery has been deleted.")
    files = defaultdict(list)
    for upload in claim.job.attachments.all():
        files[upload.slot].append(upload.file)
    rows = list(claim.job.searches.filter(finished=False, pk__in=files).order_by("pk"))

    def look(row: Search) -> tuple[Probe, bytes]:
        probe = _probe(loaded, files[row.pk]).as_one_picture()
        return probe, images.to_jpeg(probe.pixels, longest=images.STORED_SIDE, quality=92)

    for done, (row, seen) in enumerate(parallel.each(look, rows)):
        claim.report(done / len(rows), f"Photo {done + 1} of {len(rows)}")
        method, row.notice = method_for(loaded, row.method)
        row.method, row.model, row.finished = method, loaded.index.model.name, True
        results: list[Result[int]] = []
        if isinstance(seen, ImageError):
            row.error = str(seen)
        else:
            probe, jpeg = seen
            row.image, row.frames = ContentFile(jpeg, "probe"), probe.length
            row.width, row.height = probe.size
            with warm.lock:
                results = loaded.pipeline.identify(probe.tracks, loaded.gallery(scope), method, top)
            row.error = "" if results else NO_FACE
        with claim.writing():
            loaded.confirm()
            if Search.objects.filter(pk=row.pk).exists():
                _store(row, results)


def _store(row: Search, results: list[Result[int]]) -> None:
    owners = {one.photo: one.subject for result in results for one in result.candidates}
    photos = Photo.objects.consenting().in_bulk(owners)
    if {pk: photo.subject_id for pk, photo in photos.items()} != owners:
        raise warm.Stale  # a candidate was erased, merged or withdrawn a moment ago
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
                subject_id=one.subject,
                photo_id=one.photo,
                rank=rank,
                score=one.score,
                tau=one.tau,
                points=photos[one.photo].points,
                hidden=photos[one.photo].hidden,
            )
            for rank, one in enumerate(result.candidates, 1)
        )


def compare(claim: Claim, loaded: warm.Loaded) -> dict[str, Any]:
    pair = []
    for which, upload in zip(("first", "second"), claim.job.attachments.all(), strict=True):
        try:
            probe = _probe(loaded, [upload.file])
            if not probe.tracks:
                raise ImageError(NO_FACE)
        except ImageError as error:
            raise ValidationError(f"The {which} photo: {error}") from None
        pair.append(probe)
    alone: matcher.Matcher[int] = matcher.Matcher(loaded.calibration)
    alone.add(0, 0, loaded.pipeline.describe(pair[0].tracks[0], VIEWS))
    method, notice = method_for(loaded, Method.APPEARANCE)
    (result,) = loaded.pipeline.identify(pair[1].tracks[:1], alone, method, 1)
    best = result.candidates[0]
    figures = {"score": round(best.score, 4), "tau": round(best.tau, 4)}
    return {
        "decision": result.decision,
        "reason": result.reason,
        "method": method,
        "notice": notice,
        **figures,
    }
