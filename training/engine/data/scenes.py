"""Stand-ins for the paper's two data sets: disguised faces on simple and complex backgrounds."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from dfi import disguises
from dfi.disguises.canvas import Canvas, hull, rounded
from dfi.keypoints import crops
from dfi.keypoints import points as scheme
from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import Array
from dfi.media import images
from training.engine.data import augmentation
from training.engine.data.samples import Sample
from training.engine.train.recipes import TrainingError

BACKGROUNDS = ("simple", "complex")
SHARES = {"train": 0.5, "validation": 0.25, "test": 0.25}
SIDE = 320
_MARGIN = 1.6  # a scene's side over that of the face's crop


def compose(source: Sample, disguise: str, background: str, rng: np.random.Generator) -> Sample:
    """Disguise and relight a face, on a flat colour (`simple`) or as it stands (`complex`)."""
    crop = CropBox.around(source.points)
    dx, dy = rng.uniform(-0.06, 0.06, 2) * crop.side
    matrix = CropBox(crop.x + dx, crop.y + dy, crop.side * _MARGIN).matrix(SIDE)
    landmarks = None if source.landmarks is None else crops.transform(matrix, source.landmarks)
    made = replace(source, points=crops.transform(matrix, source.points), landmarks=landmarks)
    pixels = crops.warp(source.read(), matrix, SIDE)
    if background == "simple":
        pixels = _on_flat_colour(pixels, made, rng)
    pixels, covered = disguises.wear(pixels, made.points, disguise, rng, made.jaw)
    jpeg = images.to_jpeg(augmentation.relit(pixels, rng))
    return replace(
        made,
        read=lambda: images.read(io.BytesIO(jpeg)),
        hidden=(source.hidden | covered) & scheme.present(made.points),
        disguise=disguise,
        background=background,
    )


def _on_flat_colour(pixels: Array, face: Sample, rng: np.random.Generator) -> Array:
    """Paint over all but a head-and-shoulders shape, which the keypoints place only roughly."""
    canvas = Canvas(pixels, face.points, rng, face.jaw)
    around = np.linspace(0, 2 * np.pi, 16, endpoint=False)
    skull = [
        [radius * np.cos(angle), height, radius * np.sin(angle) - 0.7]
        for radius, height in ((0.9, 0.1), (0.92, -0.5), (0.5, -1.15))
        for angle in around
    ]
    head = hull(np.vstack([canvas.project(skull), canvas.jaw, canvas.points]))
    body = [
        [0.55, 0.6],
        [0.55, 1.4],
        [1.9, 1.8],
        [1.9, 4],
        [-1.9, 4],
        [-1.9, 1.8],
        [-0.55, 1.4],
        [-0.55, 0.6],
    ]
    shoulders = canvas.project([0, 0, -0.7]) + np.array(body) * canvas.unit
    kept = canvas.blur(canvas.fill(rounded(head, 1), shoulders), 0.02)
    canvas.light = 1
    canvas.paint(1 - kept, rng.uniform(150, 235) + rng.normal(0, 8, 3))
    return canvas.result()[0]


def plan(
    sources: Mapping[str, Sequence[Sample]], size: int, seed: int
) -> Iterator[tuple[str, Sample, str]]:
    """Yield each image's split, source and disguise. A source serves its own split only."""
    rng = np.random.default_rng(seed)
    for split, share in SHARES.items():
        if not (pool := sources.get(split)):
            raise TrainingError(f"The source has no annotated photo in its {split} split.")
        order = rng.permutation(len(pool))
        for number in range(round(size * share)):
            lap, place = divmod(number, len(pool))
            # Going round again, a source moves on to the next disguise.
            yield split, pool[order[place]], disguises.PAPER[(place + lap) % len(disguises.PAPER)]


def build(
    sources: Mapping[str, Sequence[Sample]], background: str, size: int = 2000, seed: int = 0
) -> Iterator[tuple[str, Sample]]:
    """Yield each scene with its split. With one seed, both backgrounds hold the same faces."""
    for number, (split, source, disguise) in enumerate(plan(sources, size, seed)):
        yield split, compose(source, disguise, background, np.random.default_rng([seed, number]))
