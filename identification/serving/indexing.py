"""Making the templates of stored photos: after a correction, and for a change of model."""

from dataclasses import replace
from typing import Any

import numpy as np
from django.core.exceptions import ValidationError
from django.core.files.base import ContentFile
from django.db.models import OuterRef, Subquery

from dfi.detection.faces import Face
from dfi.errors import ImageError
from dfi.keypoints import cards
from dfi.keypoints.points import Array
from dfi.matching.calibration import Calibration
from dfi.pipeline import Pipeline
from dfi.runtime import parallel
from dfi_web.jobs.models import OPEN
from dfi_web.jobs.runner import Claim
from identification import serving
from identification.models import Index, ModelVersion, Photo, StoredTemplate
from identification.models.keypoints import keypoint_fields
from identification.services.uploads import stored_pixels
from identification.serving import cache as warm


def fields(face: Face, vectors: Array | None) -> dict[str, Any]:
    packed = b"" if vectors is None else vectors.astype("<f4").tobytes()
    return {**keypoint_fields(face.points, face.hidden), "vectors": packed}


def _describe(pipeline: Pipeline, photo: Photo) -> dict[str, Any]:
    """The face is known to be there, so no detector can lose it."""
    pixels = stored_pixels(photo.image)
    face = Face(np.zeros(4), photo.point_array, photo.hidden_array)
    if not photo.corrected:
        located = pipeline.keypoint_model(pixels, [photo.frame])[0]
        face = replace(face, points=located.points, hidden=located.hidden)
    return fields(face, pipeline.template(pixels, face).vectors)


def store(loaded: warm.Loaded, photo: Photo, values: dict[str, Any]) -> None:
    """Add a template to the index in service. Call inside a transaction."""
    loaded.confirm()
    StoredTemplate.objects.update_or_create(values, photo=photo, index=loaded.index)
    serving.subject_changed(photo.subject_id)
    if loaded.index.recogniser and not values["vectors"]:
        # The recogniser has gone missing. The index now has a gap, and is rebuilt on its return.
        Index.objects.filter(pk=loaded.index.pk).update(recogniser="")


def retemplate(claim: Claim, loaded: warm.Loaded, pk: int) -> None:
    for photo in Photo.objects.filter(pk=pk):
        values = _describe(loaded.pipeline, photo)
        with claim.writing():
            if Photo.objects.filter(pk=pk).exists():
                store(loaded, photo, values)


def refresh(claim: Claim) -> None:
    """Re-index for a recogniser that is new here, or for the model that an upgrade has brought."""
    index = serving.current().index
    if serving.outdated(index):
        reindex(claim, serving.register(None, cards.SHIPPED, shipped=True), None, "")
    elif (kept := warm.stored_calibration(index)) and (
        kept.recogniser == serving.available_recogniser()
    ):
        reindex(claim, index.model, kept, index.calibration_note)
    else:
        reindex(claim, index.model, None, "")


def reindex(claim: Claim, model: ModelVersion, calibration: Calibration | None, note: str) -> None:
    """Build a second index beside the one in service, and switch to it in one transaction."""
    with claim.writing():
        Index.objects.exclude(pk=serving.lock().index_id).exclude(job__state__in=OPEN).delete()
        defaults = {
            "calibration": ContentFile(calibration.to_bytes(), "calibration")
            if calibration
            else "",
            "calibration_note": note,
        }
        index = Index.objects.get_or_create(
            defaults, job=claim.job, model=model, recogniser=serving.available_recogniser()
        )[0]
    pipeline = warm.pipeline_for(index)
    while not _switch(claim, index):
        missing = list(Photo.objects.exclude(templates__index=index))
        if len(missing) > 100:
            pipeline.keypoint_model.compile()
        for done, (photo, values) in enumerate(
            parallel.each(lambda p: _describe(pipeline, p), missing)
        ):
            claim.report(done / len(missing), f"Re-indexing photo {done + 1} of {len(missing)}")
            with claim.writing():
                now = Photo.objects.filter(pk=photo.pk).first()
                if now is None or (
                    now.corrected and (now.points, now.hidden) != (photo.points, photo.hidden)
                ):
                    continue  # erased, or corrected meanwhile and taken up in the next round
                if isinstance(values, ImageError):
                    raise ValidationError(
                        f"Photo {photo.pk} of subject {photo.subject_id}: {values}"
                    )
                StoredTemplate.objects.create(photo=photo, index=index, **values)


def _switch(claim: Claim, index: Index) -> bool:
    with claim.writing():
        service = serving.lock()
        if Photo.objects.exclude(templates__index=index).exists():
            return False
        if (old := service.index) != index:
            own = StoredTemplate.objects.filter(index=index, photo=OuterRef("pk"))
            Photo.objects.update(
                **{name: Subquery(own.values(name)) for name in ("points", "hidden")}
            )
            service.previous = service.previous if old.model == index.model else old.model
            # A raised threshold stays raised; the evidence for a lowered one is the old model's.
            Index.objects.filter(pk=index.pk).update(margin=max(0, old.margin))
            service.index = index
            service.save()
            old.delete()
        return True
