"""Which face detector and recogniser this machine has. They are fetched, never stored."""

import logging

from django.conf import settings

from dfi import Options
from dfi.errors import ModelError
from dfi.matching import calibration
from dfi.runtime import hub
from identification.models import Index

logger = logging.getLogger(__name__)


def options() -> Options:
    """Return the site's settings as the options of a pipeline."""
    return Options(
        model_dir=settings.MODEL_DIR, recogniser=settings.RECOGNISER, device=settings.DEVICE
    )


def models(*, download: bool = False) -> hub.Models:
    """Find the detector and the recogniser that the settings name, or raise ModelError."""
    return hub.find(settings.MODEL_DIR, settings.RECOGNISER, download=download)


def fetch_models() -> None:
    """Download the detector and the recogniser if they are missing, and log a failure."""
    try:
        models(download=True)
    except ModelError as error:
        logger.warning("Running on star-net only. %s", error)


def available_recogniser() -> str:
    """Return the identity of this machine's recogniser, or an empty string if it has none."""
    try:
        return models().recogniser.identity
    except ModelError:
        return ""


def has_supplied_calibration(index: Index) -> bool:
    """Tell whether the recogniser came with a calibration for this index's keypoint model."""
    try:
        supplied = calibration.supplied(index.model.sha256, models().recogniser)
    except ModelError:
        return False
    return supplied.is_fitted


def star_net_notice(index: Index) -> str:
    """Say why searches of this index fall back to star-net. Empty if they do not."""
    try:
        ready = index.recogniser == models().recogniser.identity
    except ModelError as error:
        return f"Running on star-net only, which cannot confirm a match. {error}"
    return "" if ready else "Running on star-net until the gallery is re-indexed."
