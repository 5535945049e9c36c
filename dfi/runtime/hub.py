"""The detector and the recogniser: from a folder if one is named, else from Hugging Face."""

import os
from dataclasses import dataclass
from pathlib import Path

from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.matching import calibration
from dfi.recognition import specs
from dfi.recognition.specs import RecogniserSpec

# The client reports usage to its maker, and reads this when it is first imported.
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"


@dataclass(frozen=True)
class Published:
    """A model's file on Hugging Face."""

    repository: str
    filename: str
    sha256: str


YUNET = Published(
    "opencv/face_detection_yunet",
    "face_detection_yunet_2023mar_int8bq.onnx",
    "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10",
)
SFACE = Published(
    "opencv/face_recognition_sface",
    "face_recognition_sface_2021dec_int8bq.onnx",
    "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee",
)
_HOW_TO_GET = (
    "Connect this machine to huggingface.co, or put "
    + " and ".join(f"{model.filename} (from {model.repository})" for model in (YUNET, SFACE))
    + " in a folder and name it in DFI_MODEL_DIR."
)


@dataclass(frozen=True)
class Models:
    """The detector and the recogniser that a machine has."""

    detector: Path
    recogniser: RecogniserSpec


def find(folder: Path | None, other: Path | None = None, *, download: bool = False) -> Models:
    """Find YuNet and SFace, checked by hash. With a folder, the network is never used.

    `other` describes a recogniser to use in place of SFace.
    """
    described = specs.read(other) if other else None
    try:
        return Models(
            _find(YUNET, folder, download),
            described
            or RecogniserSpec(
                _find(SFACE, folder, download), SFACE.sha256, calibration=calibration.SHIPPED
            ),
        )
    except ModelError as error:
        raise ModelError(f"{error} {_HOW_TO_GET}") from error


def _find(model: Published, folder: Path | None, download: bool) -> Path:
    path = folder / model.filename if folder else _cached(model)
    if download and not folder and not (path and _intact(path, model)):
        path = _download(model, again=path is not None)
    if path is None or not path.is_file():
        raise ModelError(f"{model.filename} is missing.")
    if not _intact(path, model):
        raise ModelError(f"{model.filename} is damaged: its SHA-256 is not the published one.")
    return path


def _cached(model: Published) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model.repository, model.filename)
    return Path(found) if isinstance(found, str) else None


def _download(model: Published, again: bool) -> Path:
    from huggingface_hub import get_hf_file_metadata, hf_hub_download, hf_hub_url

    try:
        # Asked once first: the download itself retries at length when there is no network.
        get_hf_file_metadata(hf_hub_url(model.repository, model.filename), timeout=5, token=False)
        return Path(
            hf_hub_download(model.repository, model.filename, force_download=again, token=False)
        )
    except Exception as error:  # the client lets its HTTP library's own errors through
        raise ModelError(f"{model.filename} could not be fetched from Hugging Face.") from error


def _intact(path: Path, model: Published) -> bool:
    return cards.digest(path) == model.sha256
