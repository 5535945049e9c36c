"""Which models are in service, and telling workers that the gallery has changed."""

import logging
from dataclasses import asdict
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.files.base import File
from django.db import transaction
from django.utils import timezone

from accounts import audit
from accounts.models import Action, Role, User
from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.matching import calibration
from dfi.runtime import hub
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import OPEN, Job, Queue, State
from identification.models import Index, ModelVersion, Revision, ServingState
from identification.services.uploads import Upload

SWITCHES = REINDEX, ACTIVATE = "identification.reindex", "training.activate"
UPLOAD = "training.upload_model"
_RETRY_SECONDS = 600
logger = logging.getLogger(__name__)


def register(
    user: User | None, path: Path, name: str = "", *, shipped: bool = False
) -> ModelVersion:
    """The model with this file's content, added if it is new."""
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


def current() -> ServingState:
    return ServingState.objects.select_related("index__model").first() or _first_start()


@transaction.atomic
def _first_start() -> ServingState:
    model = register(None, cards.SHIPPED, shipped=True)
    index = Index.objects.create(model=model, recogniser=available_recogniser())
    return ServingState.objects.get_or_create(pk=1, defaults={"index": index})[0]


def lock() -> ServingState:
    """Call inside a transaction, before it changes a subject: the one order prevents deadlocks."""
    return ServingState.objects.select_for_update().first() or _first_start()


def subject_changed(pk: int) -> None:
    """Call inside the transaction that changes what a search should know of this subject."""
    service = lock()
    service.revision += 1
    service.save(update_fields=["revision"])
    Revision(pk, service.revision).save()


def models(*, download: bool = False) -> hub.Models:
    return hub.find(settings.MODEL_DIR, settings.RECOGNISER, download=download)


def available_recogniser() -> str:
    try:
        return models().recogniser.identity
    except ModelError:
        return ""


def has_supplied_calibration(index: Index) -> bool:
    try:
        return calibration.supplied(index.model.sha256, models().recogniser).tails is not None
    except ModelError:
        return False


def star_net_notice(index: Index) -> str:
    """Why the site runs on star-net, or nothing."""
    try:
        ready = index.recogniser == models().recogniser.identity
    except ModelError as error:
        return f"Running on star-net only, which cannot confirm a match. {error}"
    return "" if ready else "Running on star-net until the gallery is re-indexed."


def fetch_models() -> None:
    try:
        models(download=True)
    except ModelError as error:
        logger.warning("Running on star-net only. %s", error)


def outdated(index: Index) -> bool:
    """An earlier release's model, unless somebody has chosen it since, which leaves a note."""
    earlier = index.model.shipped and index.model.sha256 != cards.shipped_digest()
    return earlier and not index.calibration_note


def supersede() -> None:
    """End all open changes of model but the latest, which several workers could else overtake."""
    switches = Job.objects.filter(task__in=SWITCHES)
    earlier = switches.filter(created__lt=switches.latest("created").created)
    jobs.end(earlier, State.FAILED, error="A later activation has taken its place.")


def keep_current() -> None:
    """Re-index for a recogniser that is new here, or for an upgrade's new shipped model."""
    index = current().index
    if not outdated(index) and available_recogniser() in {"", index.recogniser}:
        return
    with transaction.atomic():
        lock()
        if Job.objects.filter(task__in=SWITCHES, state__in=OPEN).exists():
            return
        last = Job.objects.filter(task=REINDEX).first()
        if (
            last
            and last.state != State.DONE
            and (timezone.now() - last.created).total_seconds() < _RETRY_SECONDS
        ):
            return
        jobs.start(None, REINDEX, Queue.BATCH)


@transaction.atomic
def upload(user: User, file: Upload, name: str = "") -> Job:
    """A worker loads the file before it is listed."""
    user.require(Role.TRAINER)
    if file.size > cards.MAX_BYTES:
        raise ValidationError({"file": cards.TOO_LARGE})
    job = jobs.start(user, UPLOAD, Queue.BATCH, name=name)
    jobs.attach(job, file)
    return job


@transaction.atomic
def activate(user: User, model: ModelVersion) -> Job:
    """The model in service goes on answering until the gallery has been re-indexed."""
    user.require(Role.TRAINER)
    audit.record(user, Action.ADMINISTERED, f"activation of model {model.pk}")
    transaction.on_commit(supersede)
    return jobs.start(user, ACTIVATE, Queue.BATCH, model=model.pk)
