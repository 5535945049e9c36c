"""Checking, exporting and activating models."""

from dataclasses import replace
from functools import partial

from django.core.files.base import ContentFile
from django.db.models import QuerySet

from dfi_web import storage
from dfi_web.jobs.runner import Claim
from identification.models import ModelVersion, Photo, Subject
from identification.services import serving
from identification.services.uploads import stored_pixels
from identification.vision import calibration, cards, store
from identification.vision.calibration import Calibration
from identification.vision.networks import export, files
from identification.work import templates
from training.engine import calibrating
from training.engine.labelling import Portrait
from training.engine.recipes import TrainingError
from training.models import Image, OnnxExport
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
    """The shipped one if this model agrees with the shipped model; else a new one; else none."""
    shipped = calibration.read(calibration.SHIPPED)
    if model.sha256 == shipped.keypoints or not serving.available_recogniser():
        return None, ""
    pipeline = pipeline_of(model)
    if not pipeline.locator.flags_hidden:
        return None, f"{_UNCALIBRATED} This network cannot tell what is covered."
    consenting = Subject.objects.consenting()
    one_each = {one.person: one for one in _portraits(Photo.objects.filter(subject__in=consenting))}
    checked = list(one_each.values())[:_CHECKED]
    checked += [
        portrait_of(image)
        for image in Image.objects.permitted().labelled()[: _CHECKED - len(checked)]
    ]
    known = pipeline_of(serving.register(None, cards.SHIPPED, shipped=True))
    agreement = calibrating.compare(pipeline, known, shipped, checked, claim.report)
    if agreement is None:
        needed = calibrating.MIN_CHECKED
        return (
            None,
            f"{_UNCALIBRATED} Checking it takes photos of {needed} people. Enrol them, then "
            "activate it again.",
        )
    if agreement.holds:
        kept = replace(shipped, keypoints=model.sha256, recogniser=store.SFACE.sha256)
        return kept, f"The shipped calibration was checked, and holds. {agreement}"
    willing = _portraits(Photo.objects.filter(subject__in=consenting.filter(may_train=True)))
    try:
        pipeline.locator.compile()
        renewed = calibrating.fit(pipeline, willing, claim.report)
    except TrainingError as error:
        return (
            None,
            f"{_UNCALIBRATED} {agreement} It could not be renewed from subjects who agreed to "
            f"training: {error}",
        )
    return renewed, f"Calibrated anew on the subjects who agreed to training. {agreement}"
