"""Checking, exporting and activating models."""

from dataclasses import replace
from functools import partial

from django.core.files.base import ContentFile
from django.db.models import QuerySet

from dfi.errors import CalibrationError
from dfi.keypoints import cards
from dfi.keypoints.networks import export, files
from dfi.matching import fitting
from dfi.matching.calibration import Calibration
from dfi.media.portraits import Portrait
from dfi_web.common import storage
from dfi_web.jobs.runner import Claim
from identification import serving
from identification.models import ModelVersion, Photo
from identification.services.uploads import stored_pixels
from identification.serving import indexing as templates
from training.models import DatasetImage, OnnxExport
from training.work.results import pipeline_of, portrait_of

_CHECKED = 30  # photos
_UNCALIBRATED = "Not calibrated, so it gives review at most."


def accept_upload(claim: Claim, name: str) -> ModelVersion:
    with storage.local_copy(claim.job.attachments.get().file) as path:
        files.load(path)
        with claim.writing():
            return serving.register(claim.job.user, path, name)


def export_onnx(claim: Claim, model: ModelVersion) -> None:
    with storage.local_copy(model.file) as path:
        graph = export.to_onnx(files.load(path))
    with claim.writing():
        OnnxExport.objects.get_or_create({"file": ContentFile(graph, "model")}, model=model)


def activate(claim: Claim, model: ModelVersion) -> None:
    templates.reindex(claim, model, *_calibration(claim, model))


def _portraits(photos: QuerySet[Photo]) -> list[Portrait]:
    return [
        Portrait(str(photo.pk), partial(stored_pixels, photo.image), f"subject {photo.subject_id}")
        for photo in photos.filter(disguise="none")
    ]


def _calibration(claim: Claim, model: ModelVersion) -> tuple[Calibration | None, str]:
    """The supplied one if this model agrees with the shipped model; else a new one; else none."""
    if not serving.available_recogniser():
        return None, ""
    pipeline = pipeline_of(model)
    if pipeline.supplied_calibration().tails is not None:
        return None, ""
    if not pipeline.keypoint_model.flags_hidden:
        return None, f"{_UNCALIBRATED} This network cannot tell what is covered."
    known = pipeline_of(serving.register(None, cards.SHIPPED, shipped=True))
    supplied, found = known.supplied_calibration(), "The recogniser came with no calibration."
    if supplied.tails is not None:
        agreement = fitting.compare(pipeline, known, supplied, _to_check(), claim.report)
        if agreement is None:
            return None, (
                f"{_UNCALIBRATED} Checking it takes photos of {fitting.MIN_CHECKED} people. "
                "Enrol them, then activate it again."
            )
        if agreement.holds:
            kept = replace(supplied, keypoints=model.sha256)
            return kept, f"The shipped calibration was checked, and holds. {agreement}"
        found = str(agreement)
    source = "subjects who agreed to training"
    portraits = _portraits(Photo.objects.consenting().filter(subject__may_train=True))
    try:
        pipeline.keypoint_model.compile()
        renewed = fitting.fit(pipeline, portraits, claim.report)
    except CalibrationError as error:
        return None, f"{_UNCALIBRATED} {found} It could not be calibrated on {source}: {error}"
    return renewed, f"Calibrated anew on the {source}. {found}"


def _to_check() -> list[Portrait]:
    photos = Photo.objects.consenting()
    checked = list({one.person: one for one in _portraits(photos)}.values())[:_CHECKED]
    images = DatasetImage.objects.permitted().labelled()[: _CHECKED - len(checked)]
    return checked + [portrait_of(image) for image in images]
