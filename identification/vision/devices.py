"""Which processor runs the networks."""

import torch

from identification.vision.errors import VisionError


def resolve(name: str) -> torch.device:
    """`auto` is CUDA when present. Asking for CUDA without it is an error, not a slow run."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise VisionError("CUDA was asked for, but PyTorch finds no CUDA device on this machine.")
    return torch.device(name)
