"""What every benchmark starts from."""

import os
from pathlib import Path

from identification.vision import store


def zoo_models() -> store.Models:
    folder = os.environ.get("DFI_MODEL_DIR")
    return store.find(Path(folder) if folder else None, download=True)


def small_portraits(data: Path, count: int = 150) -> list[Path]:
    return sorted(data.glob("lfw/people/*/*_0002.jpg"))[:count]
