"""PyTorch's devices and precisions, for training."""

import torch

from dfi.runtime import cuda


def resolve(name: str) -> torch.device:
    """Return the device that `auto`, `cpu` or `cuda` stands for on this machine."""
    return torch.device(cuda.choose_device(name))


def mixed_precision(device: torch.device) -> torch.autocast:
    """Compute in bfloat16 if the hardware has it. Emulated, it is far slower than float32."""
    if device.type == "cuda":
        fast = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        fast = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(device.type, torch.bfloat16, enabled=fast)
