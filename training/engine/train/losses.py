"""What each kind of network is trained to minimise. Absent points count for nothing."""

import torch
from torch import Tensor
from torch.nn import functional

from dfi.keypoints import heatmaps
from dfi.keypoints.networks.base import Output
from dfi.keypoints.points import COUNT

PAPER_SIGMA = 1.5
_FACELESS_SPREAD = 0.08  # about twice that of a heavily disguised face


def loss(output: Output, points: Tensor, hidden: Tensor) -> Tensor:
    """Compute a batch's loss. `points` is (N, 14 + 68, 2) with NaN for unknown ones."""
    known = ((points > 0) & (points < 1)).all(dim=-1).float()
    points = points.nan_to_num(0.5).clamp(0, 1)
    target, weight = points[:, :COUNT], known[:, :COUNT]
    if not output.stages:
        return 20 * _mean(_distance(output.points, target), weight)
    if output.regressed:
        # The paper's equation 1, on each output: summed over points and cells.
        gaussians = heatmaps.encode(target, PAPER_SIGMA)
        squares = torch.stack([((maps - gaussians) ** 2).sum((-2, -1)) for maps in output.stages])
        return (squares * weight).sum() / len(points)
    if output.hidden is None:
        spreads = [_mean(_divergence(maps, target, PAPER_SIGMA), weight) for maps in output.stages]
        return 40 * _mean(_distance(output.points, target), weight) + torch.stack(spreads).sum()

    # Most annotators mark nothing as hidden, so a label of "visible" is not trusted without limit.
    flags = -torch.where(
        hidden > 0,
        functional.logsigmoid(output.hidden),
        torch.log1p(-0.9 * output.hidden.sigmoid()),
    )
    total = 0.5 * _mean(flags, weight)
    weight = weight * (1 - 0.4 * hidden.float())  # a covered point's place is partly a guess
    coarse, fine = output.stages
    total += 60 * _mean(_distance(output.points, target), weight)
    total += 0.5 * _mean(_divergence(fine, target, 1.0), weight)
    total += 0.25 * _mean(_divergence(coarse, target, 0.6), weight)
    if output.spread is not None:
        # On a crop without a face the maps should be broad, which is how the network says so.
        faceless = 1 - known.amax(dim=1, keepdim=True)
        total += 60 * ((_FACELESS_SPREAD - output.spread).relu() * faceless).mean()
    if output.landmarks is not None:
        total += 25 * _mean(_distance(output.landmarks, points[:, COUNT:]), known[:, COUNT:])
    return total


def _mean(values: Tensor, weight: Tensor) -> Tensor:
    return (values * weight).sum() / weight.sum().clamp_min(1)


def _distance(a: Tensor, b: Tensor) -> Tensor:
    return (((a - b) ** 2).sum(-1) + 1e-6).sqrt()


def _divergence(logits: Tensor, points: Tensor, sigma: float) -> Tensor:
    # The floor keeps the Gaussians' tails from becoming denormal numbers, which CPUs crawl on.
    target = heatmaps.encode(points, sigma, logits.shape[-1]).flatten(-2).clamp_min(1e-12)
    target = target / target.sum(-1, keepdim=True)
    return -(target * logits.flatten(-2).log_softmax(-1)).sum(-1)
