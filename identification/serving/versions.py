"""Storing keypoint models."""

from dataclasses import asdict
from pathlib import Path

from django.core.exceptions import ValidationError
from django.core.files.base import File
from django.db import transaction

from accounts.models import Role, User
from dfi.keypoints import cards
from dfi_web.common import storage
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Job, Queue
from dfi_web.jobs.runner import Claim
from identification.models import ModelVersion
from identification.services.uploads import Upload

UPLOAD = "training.upload_model"


def register(
    user: User | None, path: Path, name: str = "", *, shipped: bool = False
) -> ModelVersion:
    """Store a model file, or return the version that already has its content."""
    digest = cards.digest(path)
    if known := ModelVersion.objects.filter(sha256=digest).first():
        return known
    card = cards.read(path)
    with path.open("rb") as file:
        return ModelVersion.objects.create(
            name=(name or card.name or "Unnamed model")[:200],
            file=File(file, "model"),
            sha256=digest,
            card=asdict(card),
            shipped=shipped,
            user=user,
        )


def shipped_model() -> ModelVersion:
    """Return the model that this release ships, storing it on first use."""
    return register(None, cards.SHIPPED, shipped=True)


@transaction.atomic
def upload(user: User, file: Upload, name: str = "") -> Job:
    """Start the job that checks an uploaded model and stores it."""
    user.require(Role.TRAINER)
    if file.size > cards.MAX_BYTES:
        raise ValidationError({"file": cards.TOO_LARGE})
    job = jobs.start(user, UPLOAD, Queue.BATCH, name=name)
    jobs.attach(job, file)
    return job


def accept_upload(claim: Claim, name: str) -> ModelVersion:
    """Load the job's file, which proves that it is a model, and store it."""
    from dfi.keypoints.networks import files  # PyTorch stays out of the web process

    with storage.local_copy(claim.job.attachments.get().file) as path:
        files.load(path)
        with claim.writing():
            return register(claim.job.user, path, name)
