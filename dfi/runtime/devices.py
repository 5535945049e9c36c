"""Which processor runs the networks."""

import torch

from dfi.errors import InputError


def best() -> str:
    return "cuda" if torch.cuda.is_available() else "cpu"


def resolve(name: str) -> torch.device:
    """`auto` is CUDA when present. Asking for CUDA without it is an error, not a slow run."""
    name = best() if name == "auto" else name
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise InputError("CUDA was asked for, but PyTorch finds no CUDA device on this machine.")
    return torch.device(name)


def mixed_precision(device: torch.device) -> torch.autocast:
    """For training. Without hardware for it, bfloat16 is emulated and far slower than float32."""
    if device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)


def half_precision(device: torch.device) -> torch.autocast:
    """For serving on a GPU."""
    return torch.autocast(device.type, torch.float16, enabled=device.type == "cuda")
