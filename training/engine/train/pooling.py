"""Learning and measuring temporal pooling, on clips composed from annotated stills."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
import torch

from dfi import disguises
from dfi.disguises import materials
from dfi.disguises.canvas import Canvas
from dfi.keypoints import cards, crops, temporal
from dfi.keypoints.cards import POOLED_FRAMES
from dfi.keypoints.crops import CropBox
from dfi.keypoints.model import KeypointModel, Prediction
from dfi.keypoints.networks import files
from dfi.keypoints.points import Array
from dfi.keypoints.temporal import REACH
from dfi.runtime.progress import Progress, quiet
from training.engine.data.samples import Sample
from training.engine.evaluation import keypoints, metrics

_SIDE = 240


@dataclass(frozen=True)
class Composed:
    frames: list[Array]
    points: list[Array]
    covered: Array  # (14,) which points the passing object hides in the middle frame


def compose(sample: Sample, rng: np.random.Generator, length: int = POOLED_FRAMES) -> Composed:
    """The head drifts, tilts and nears; an object crosses it; the camera adds noise."""
    pixels, start = sample.read(), CropBox.around(sample.points)
    if rng.random() < 0.3:
        pixels = disguises.wear(pixels, sample.points, rng.choice(disguises.ALL), rng, sample.jaw)[
            0
        ]
    speed = rng.normal(0, [0.015, 0.015, 0.01, 0.02])
    heading = rng.uniform(0, 2 * np.pi)
    velocity = np.array([np.cos(heading), np.sin(heading)]) * rng.uniform(0.08, 0.2) * _SIDE
    crossing, radii = rng.normal(0.5, 0.07, 2) * _SIDE, rng.uniform(0.1, 0.22, 2) * _SIDE
    frames, points, covered, texture = [], [], np.zeros(len(sample.points), bool), None
    for time in range(-(length // 2), length - length // 2):
        dx, dy, zoom, turn = speed * time + rng.normal(0, 0.004, 4)
        view = CropBox(
            start.x + dx * start.side,
            start.y + dy * start.side,
            1.6 * start.side * np.exp(zoom),
            turn,
        )
        matrix = view.matrix(_SIDE)
        frame, moved = crops.warp(pixels, matrix, _SIDE), crops.transform(matrix, sample.points)
        if texture is None:
            texture = cv2.resize(
                materials.cloth(Canvas(frame, moved, rng, None), folds=0.1), (_SIDE, _SIDE)
            )
        shape = np.zeros((_SIDE, _SIDE), np.uint8)
        cv2.ellipse(
            shape,
            ((crossing + velocity * time).tolist(), (2 * radii).tolist(), 57 * heading),
            (1,),
            -1,
        )
        x, y = (velocity * time).astype(int)
        frame = np.where(shape[..., None], np.roll(texture, (y, x), axis=(0, 1)), frame)
        frames.append((frame + rng.normal(0, 4, frame.shape)).clip(0, 255).astype(np.uint8))
        points.append(moved)
        if time == 0:
            columns, rows = np.nan_to_num(moved).round().astype(int).clip(0, _SIDE - 1).T
            covered = shape[rows, columns] > 0
    return Composed(frames, points, covered)


def _clips(
    keypoint_model: KeypointModel, samples: Sequence[Sample], count: int, progress: Progress
) -> Iterator[tuple[Composed, Prediction, temporal.Clip]]:
    """Each clip, the points of its middle frame taken alone, and its heat-maps."""
    for number, index in enumerate(
        np.random.default_rng(0).permutation(max(count, len(samples)))[:count]
    ):
        progress(number / count, f"Clip {number + 1} of {count}")
        rng = np.random.default_rng(number)
        made = compose(samples[index % len(samples)], rng)
        # Every frame starts from the same rough square, as it would from a detector's box.
        rough = CropBox(_SIDE / 2, _SIDE / 2, _SIDE / 1.6)
        alone = [keypoint_model(frame, [rough])[0] for frame in made.frames]
        yield (
            made,
            alone[REACH],
            temporal.Clip(keypoint_model, made.frames, [one.points for one in alone]),
        )


def learn(
    path: Path, samples: Sequence[Sample], count: int, device: str, progress: Progress = quiet
) -> None:
    """Fit the weights and put them in the model's card. A network without heat-maps has none."""
    keypoint_model = KeypointModel(path, device)
    keypoint_model.compile()
    windows, truths = [], []
    for made, _, clip in _clips(keypoint_model, samples, count, progress):
        if clip.maps is None:
            return
        windows.append(
            torch.from_numpy(temporal.window(clip.images, clip.maps, REACH)).clamp_min(1e-9)
        )
        truths.append(
            (crops.transform(clip.matrices[REACH], made.points[REACH]) + 0.5) / keypoint_model.size
        )
    truth = torch.tensor(np.array(truths), dtype=torch.float32)
    # One weight for each distance in time and each point: past and future are alike.
    logs = temporal.default_weights()[:, REACH:].log().requires_grad_()
    offsets = (torch.arange(POOLED_FRAMES) - REACH).abs()
    optimiser = torch.optim.Adam([logs], 0.03)
    generator = torch.Generator().manual_seed(0)
    for _ in range(150):
        batch = torch.randint(count, (12,), generator=generator)
        points = temporal.pool(
            torch.stack([windows[n] for n in batch]), logs[:, offsets].softmax(dim=1)
        )
        known = truth[batch].isfinite().all(dim=-1)
        optimiser.zero_grad()
        (points[known] - truth[batch][known]).norm(dim=-1).mean().backward()
        optimiser.step()
    weights = (
        logs.detach()[:, offsets].softmax(dim=1).double().round(decimals=4).clamp_min(1e-4).tolist()
    )
    files.save(files.load(path), replace(cards.read(path), pooling=weights), path)


def measure(
    keypoint_model: KeypointModel, samples: Sequence[Sample], count: int, progress: Progress = quiet
) -> keypoints.Summary:
    rows = [
        (made.points[REACH], made.covered, alone.points, clip.pooled(REACH, alone.hidden))
        for made, alone, clip in _clips(keypoint_model, samples, count, progress)
    ]
    truth, covered, *found = (np.array(column) for column in zip(*rows, strict=True))
    summary = {}
    for name, points in zip(("Single frame", "Pooled"), found, strict=True):
        errors = metrics.errors(points, truth)
        summary[name] = keypoints.figures(errors) | {"covered_nme": metrics.nme(errors[covered])}
    return summary
