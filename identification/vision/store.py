"""The two OpenCV Zoo models: from a folder if one is named, else from Hugging Face."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from identification.vision import cards
from identification.vision.errors import ModelError


@dataclass(frozen=True)
class Published:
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
HOW_TO_GET = (
    "Connect this machine to huggingface.co, or put "
    + " and ".join(f"{model.filename} (from {model.repository})" for model in (YUNET, SFACE))
    + " in a folder and name it in DFI_MODEL_DIR."
)


@dataclass(frozen=True)
class Models:
    detector: Path
    recogniser: Path


def find(folder: Path | None, *, download: bool = False) -> Models:
    """Both files, checked by hash. With a folder, the network is never used."""
    return Models(_find(YUNET, folder, download), _find(SFACE, folder, download))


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
    status = path.stat()
    return _digest(path, status.st_mtime_ns, status.st_size) == model.sha256


@lru_cache(maxsize=8)
def _digest(path: Path, _modified: int, _size: int) -> str:
    return cards.digest(path)
