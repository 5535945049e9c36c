"""What every benchmark starts from."""

import os
from pathlib import Path

from identification.vision import store


def zoo_models() -> store.Models:
    folder = os.environ.get("DFI_MODEL_DIR")
    return store.find(Path(folder) if folder else None, download=True)
