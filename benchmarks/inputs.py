"""What every benchmark starts from."""

import os
from pathlib import Path

from dfi.runtime import hub


def zoo_models() -> hub.Models:
    folder = os.environ.get("DFI_MODEL_DIR")
    return hub.find(Path(folder) if folder else None, download=True)


def small_portraits(data: Path, count: int = 150) -> list[Path]:
    return sorted(data.glob("lfw/people/*/*_0002.jpg"))[:count]
