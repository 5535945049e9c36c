"""Uploading, exporting, activating and deleting keypoint models."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import ProtectedError

from accounts.models import Role, User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import OPEN, Job, Queue
from identification import serving
from identification.models import Index, ModelVersion
from training.models import Run

TASKS = UPLOAD, EXPORT, ACTIVATE = serving.UPLOAD, "training.export_onnx", serving.ACTIVATE


def export_onnx(user: User, model: ModelVersion) -> Job:
    user.require(Role.TRAINER)
    return jobs.start(user, EXPORT, Queue.BATCH, model=model.pk)


@transaction.atomic
def delete(user: User, model: ModelVersion) -> None:
    user.require(Role.TRAINER)
    Index.objects.exclude(pk=serving.lock().index_id).exclude(job__state__in=OPEN).delete()
    if model.shipped:
        raise ValidationError("A shipped model cannot be deleted.")
    if Run.objects.filter(start_from=model).exclude(job__state="done").exists():
        raise ValidationError("An unfinished run starts from this model. Delete that run first.")
    try:
        model.delete()
    except ProtectedError:
        raise ValidationError("This model is in service. Activate another first.") from None


def calibration_note(index: Index) -> str:
    if not index.recogniser:
        return "The recogniser is missing, so searches use star-net."
    if not index.calibration_note and serving.has_supplied_calibration(index):
        return "It uses the calibration that it came with."
    return (
        index.calibration_note
        or "It is not calibrated, so it gives review at most. Activate it again to check."
    )
