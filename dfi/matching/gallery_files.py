"""A gallery's names and templates in one safetensors file."""

import json
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from dfi.errors import InputError
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.recognition.templates import Template

FORMAT = 1
Entry = tuple[str, str, Template]  # a subject, the name of one of their photos, and its template


def write(path: Path, recogniser: str, entries: Sequence[Entry]) -> None:
    """Write the file aside and rename it, so that a crash leaves the previous one whole."""
    templates = [template for _, _, template in entries]
    names = json.dumps([[subject, photo] for subject, photo, _ in entries])
    arrays: dict[str, Array] = {
        "names": np.frombuffer(names.encode(), np.uint8),
        "points": np.array([template.points for template in templates], np.float64),
        "occlusions": np.array([template.occlusion for template in templates], np.uint8),
        "packed": np.array([np.frombuffer(one.pack(), np.uint8) for one in templates], np.uint8),
    }
    about = json.dumps({"format": FORMAT, "recogniser": recogniser})
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as aside:
        try:
            aside.write(save(arrays, {"dfi-gallery": about}))
            aside.flush()
            os.fsync(aside.fileno())
            aside.close()
            Path(aside.name).replace(path)
        finally:
            Path(aside.name).unlink(missing_ok=True)


def read(path: Path) -> tuple[str, list[Entry]]:
    """Return the identity of the gallery's recogniser, empty if it has none, and its entries."""
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["dfi-gallery"])
            if about["format"] != FORMAT:
                raise InputError(f"{path} has format {about['format']}; this DFI reads {FORMAT}.")
            arrays = file.get_tensors()
        names = json.loads(arrays["names"].tobytes())
        rows = zip(names, arrays["points"], arrays["occlusions"], arrays["packed"], strict=True)
        entries = [
            (subject, photo, Template.unpack(points, Occlusion(int(occlusion)), packed.tobytes()))
            for (subject, photo), points, occlusion, packed in rows
        ]
        return about["recogniser"], entries
    except FileNotFoundError:
        raise InputError(f"{path} does not exist.") from None
    except (SafetensorError, OSError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} is not a saved gallery, or is damaged.") from None
