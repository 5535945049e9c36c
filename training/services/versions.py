"""Uploading, exporting, activating and deleting keypoint models."""

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import ProtectedError

from accounts import audit
from accounts.models import Action, Role, User
from dfi.keypoints import cards
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import OPEN, Job, Queue
from identification.models import Index, ModelVersion
from identification.services import serving
from identification.services.uploads import Upload
from training.models import Run

TASKS = UPLOAD, EXPORT, ACTIVATE = "training.upload_model", "training.export_onnx", serving.ACTIVATE


@transaction.atomic
def upload(user: User, file: Upload, name: str = "") -> Job:
    """A worker loads the file before it is listed."""
    user.require(Role.TRAINER)
    if file.size > cards.MAX_BYTES:
        raise ValidationError({"file": cards.TOO_LARGE})
    job = jobs.start(user, UPLOAD, Queue.BATCH, name=name)
    jobs.attach(job, file)
    return job


def export_onnx(user: User, model: ModelVersion) -> Job:
    user.require(Role.TRAINER)
    return jobs.start(user, EXPORT, Queue.BATCH, model=model.pk)


@transaction.atomic
def activate(user: User, model: ModelVersion) -> Job:
    """The model in service goes on answering until the gallery has been re-indexed."""
    user.require(Role.TRAINER)
    audit.record(user, Action.ADMINISTERED, f"activation of model {model.pk}")
    transaction.on_commit(serving.supersede)
    return jobs.start(user, ACTIVATE, Queue.BATCH, model=model.pk)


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
