"""Which models are in service, and telling workers that the gallery has changed."""

import logging
from dataclasses import asdict
from pathlib import Path

from django.conf import settings
from django.core.files.base import File
from django.db import transaction
from django.utils import timezone

from accounts.models import User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import OPEN, Job, Queue, State
from identification.models import Index, ModelVersion, Revision, Service
from identification.vision import cards, store
from identification.vision.errors import ModelError

REINDEX = "identification.reindex"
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


def current() -> Service:
    return Service.objects.select_related("index__model").first() or _first_start()


@transaction.atomic
def _first_start() -> Service:
    model = register(None, cards.SHIPPED, shipped=True)
    index = Index.objects.create(model=model, recogniser=available_recogniser())
    return Service.objects.get_or_create(pk=1, defaults={"index": index})[0]


def lock() -> Service:
    """Call inside a transaction."""
    return Service.objects.select_for_update().first() or _first_start()


def subject_changed(pk: int) -> None:
    """Call inside the transaction that changes what a search should know of this subject."""
    service = lock()
    service.revision += 1
    service.save(update_fields=["revision"])
    Revision(pk, service.revision).save()


def missing_models() -> str:
    """Why appearance cannot run and what to do about it, or nothing."""
    try:
        store.find(settings.MODEL_DIR)
    except ModelError as error:
        return f"{error} {store.HOW_TO_GET}"
    return ""


def available_recogniser() -> str:
    return "" if missing_models() else store.SFACE.sha256


def star_net_notice(index: Index) -> str:
    """Why the site runs on star-net, or nothing."""
    if missing := missing_models():
        return f"Running on star-net only, which cannot confirm a match. {missing}"
    return "" if index.recogniser else "Running on star-net until the gallery is re-indexed."


def fetch_models() -> None:
    try:
        store.find(settings.MODEL_DIR, download=True)
    except ModelError as error:
        logger.warning("Running on star-net only. %s %s", error, store.HOW_TO_GET)


def outdated(index: Index) -> bool:
    """An earlier release's model, unless somebody has chosen it since, which leaves a note."""
    earlier = index.model.shipped and index.model.sha256 != cards.shipped_digest()
    return earlier and not index.calibration_note


def keep_current() -> None:
    """Re-index when the recogniser has arrived, or an upgrade has brought a new shipped model."""
    index = current().index
    if not outdated(index) and available_recogniser() in {"", index.recogniser}:
        return
    with transaction.atomic():
        lock()
        last = Job.objects.filter(task=REINDEX).first()
        if last and last.state in OPEN:
            return
        if (
            last
            and last.state != State.DONE
            and (timezone.now() - last.created).total_seconds() < _RETRY_SECONDS
        ):
            return
        jobs.start(None, REINDEX, Queue.BATCH)
