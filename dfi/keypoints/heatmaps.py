"""Points to heat-maps and back.

Points here are (..., 2) fractions of the crop: 0 is its left or top edge and 1 the opposite one.
Maps are (..., cells, cells).
"""

import torch
from torch import Tensor

CELLS = 64


def _centres(cells: int, like: Tensor) -> Tensor:
    return (torch.arange(cells, device=like.device, dtype=like.dtype) + 0.5) / cells


def encode(points: Tensor, sigma: float, cells: int = CELLS) -> Tensor:
    """Put a Gaussian of peak 1 at each point, with sigma in cells (the paper's equation 2)."""
    bells = torch.exp(-0.5 * ((_centres(cells, points) - points[..., None]) * cells / sigma) ** 2)
    return bells[..., 1, :, None] * bells[..., 0, None, :]


def softmax(logits: Tensor) -> Tensor:
    """Turn each map of logits into one of probabilities."""
    return logits.flatten(-2).softmax(-1).view_as(logits)


def moments(weights: Tensor) -> tuple[Tensor, Tensor]:
    """Return the mean point of each non-negative map, and the map's spread around it."""
    centres = _centres(weights.shape[-1], weights)
    marginals = torch.stack([weights.sum(-2), weights.sum(-1)], dim=-2)
    marginals = marginals / marginals.sum(-1, keepdim=True).clamp_min(1e-12)
    mean = (marginals * centres).sum(-1)
    variance = (marginals * (centres - mean[..., None]) ** 2).sum((-2, -1))
    return mean, variance.sqrt()


def around_peak(maps: Tensor) -> Tensor:
    """Remove all but the highest bump from regressed maps, ready for `moments`."""
    cells = maps.shape[-1]
    height, index = maps.flatten(-2).max(-1)
    peak = (torch.stack([index % cells, index // cells], dim=-1).to(maps.dtype) + 0.5) / cells
    near = encode(peak, sigma=4.0, cells=cells) > 0.5
    floor = height - 0.75 * height.abs() - 1e-6
    return (maps - floor[..., None, None]).clamp_min(0) * near
