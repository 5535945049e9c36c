"""Finding a calibration for a keypoint model that is about to be put in service."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

from django.db.models import QuerySet

from dfi.errors import CalibrationError
from dfi.matching import agreement, calibration, fitting
from dfi.matching.calibration import Calibration
from dfi.media.portraits import Portrait
from dfi.pipeline import Pipeline
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification.models import Index, ModelVersion, Photo
from identification.services.uploads import stored_pixels
from identification.serving import pipelines, recognisers, versions

CHECKED_PHOTOS = 30
_UNCALIBRATED = "Not calibrated, so it gives review at most."


@dataclass(frozen=True)
class Assessment:
    """The calibration found for a model, if any, and the account of it that its page shows."""

    calibration: Calibration | None
    note: str


def stored(index: Index) -> Calibration | None:
    """Read the calibration that was stored with an index, if it has one of its own."""
    if not index.calibration:
        return None
    with storage.local_copy(index.calibration) as path:
        return calibration.read(path)


def assess(claim: Claim, model: ModelVersion, spare: Sequence[Portrait]) -> Assessment | None:
    """Keep the shipped calibration if it holds for this model, or else try to fit a new one.

    The check uses `spare` photos where the gallery has too few. There is nothing to assess, and
    the result is None, without a recogniser or if it came with a calibration for this model.
    """
    if not recognisers.available_recogniser():
        return None
    pipeline = pipelines.for_model(model)
    if pipeline.calibration.is_fitted:
        return None
    if not pipeline.keypoint_model.flags_hidden:
        return Assessment(None, f"{_UNCALIBRATED} This network cannot tell what is covered.")

    shipped = pipelines.for_model(versions.shipped_model())
    supplied = shipped.calibration
    if not supplied.is_fitted:
        return _fit(claim, pipeline, "The recogniser came with no calibration.")

    found = agreement.measure(pipeline, shipped, supplied, _to_check(spare), claim.report)
    if found is None:
        return Assessment(
            None,
            f"{_UNCALIBRATED} Checking it takes photos of {agreement.MIN_PEOPLE} people. "
            "Enrol them, then activate it again.",
        )
    if not found.holds:
        return _fit(claim, pipeline, str(found))
    kept = replace(supplied, keypoints=model.sha256)
    return Assessment(kept, f"The shipped calibration was checked, and holds. {found}")


def _fit(claim: Claim, pipeline: Pipeline, why: str) -> Assessment:
    """Fit a new calibration on the gallery. `why` says why the shipped one does not serve."""
    source = "subjects who agreed to training"
    portraits = _undisguised(Photo.objects.consenting().filter(subject__may_train=True))
    try:
        fitted = fitting.fit(pipeline, portraits, claim.report)
    except CalibrationError as error:
        note = f"{_UNCALIBRATED} {why} It could not be calibrated on {source}: {error}"
        return Assessment(None, note)
    return Assessment(fitted, f"Calibrated anew on the {source}. {why}")


def _to_check(spare: Sequence[Portrait]) -> list[Portrait]:
    """Take one photo of each subject, and then spare ones."""
    by_person = {one.person: one for one in _undisguised(Photo.objects.consenting())}
    return [*by_person.values(), *spare][:CHECKED_PHOTOS]


def _undisguised(photos: QuerySet[Photo]) -> list[Portrait]:
    return [
        Portrait(str(photo.pk), partial(stored_pixels, photo.image), f"subject {photo.subject_id}")
        for photo in photos.filter(disguise="none")
    ]
