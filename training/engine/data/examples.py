"""Samples as the tensors that a network trains on."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from torch import Tensor, from_numpy
from torch.utils.data import Dataset

from dfi import disguises
from dfi.errors import ImageError
from dfi.keypoints import crops
from dfi.keypoints import points as scheme
from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import COUNT, Array
from dfi.recognition import alignment
from dfi.runtime import parallel
from training.engine.data import augmentation
from training.engine.data.samples import Sample
from training.engine.train.recipes import Recipe

_MARGIN = 1.6  # a patch's side in frames: room to shift, turn and zoom out
_SUNGLASSES = 0.255  # set on 300-W's training set
# How far a box is off, from a second pass's to that of a detector's faint hint.
_ROUGHNESS = (0.25, 0.25, 0.45, 0.45, 0.45, 1.0, 1.0, 1.6)
_MIRROR = scheme.MIRROR + [COUNT + index for index in scheme.IBUG_MIRROR]
_WORN = (
    *disguises.PAPER,
    *["mask"] * 4,
    "sunglasses",
    "sunglasses+mask",
    "cap+mask",
    *["tinted glasses"] * 2,
    "tinted glasses+cap",
    "spectacles",
    "spectacles+mask",
    *["object"] * 3,
)


class Example(NamedTuple):
    """One crop with its labels."""

    crop: Tensor  # (size, size, 3) uint8
    points: Tensor  # (14 + 68, 2) fractions of the crop, NaN where unknown
    hidden: Tensor  # (14,) bool


@dataclass(frozen=True)
class Patch:
    """A face's surroundings, decoded once and held in memory."""

    pixels: Array
    points: Array  # (14 + 68, 2)
    hidden: Array
    model_labelled: bool = False

    @classmethod
    def of(cls, sample: Sample, size: int) -> "Patch":
        """Cut out a sample's surroundings, large enough for crops of this size."""
        frame = CropBox.around(sample.points)
        side = max(256, round(size * _MARGIN))
        matrix = CropBox(frame.x, frame.y, frame.side * _MARGIN, frame.angle).matrix(side)
        landmarks = np.full((68, 2), np.nan) if sample.landmarks is None else sample.landmarks
        points = crops.transform(matrix, np.vstack([sample.points, landmarks]))
        # Were every tight crop framed in black, a network would look for profiles only in those.
        extend = sample.model_labelled and zlib.crc32(sample.name.encode()) % 2 == 0
        pixels = crops.warp(sample.read(), matrix, side, extend=extend)
        hidden = sample.hidden.copy()
        if sample.landmarks is not None:
            hidden[4:10] |= darkness(pixels, points[:COUNT]) < _SUNGLASSES
        return cls(pixels, points, hidden, sample.model_labelled)


def darkness(pixels: Array, points: Array) -> float:
    """Measure the light at the brighter eye against that on the nose.

    iBUG's files do not say what is hidden. Were their real sunglasses taught as visible, a network
    would learn to flag only drawn ones.
    """
    grey = alignment.align(pixels, points).mean(axis=2)
    eyes = max(np.quantile(grey[48:62, x - 8 : x + 8], 0.6) for x in (38, 74))
    return float(eyes / (np.quantile(grey[60:80, 46:66], 0.6) + 1))


def patches(samples: Sequence[Sample], size: int) -> list[Patch]:
    """Decode every sample's patch. A photo that cannot be read is an error."""
    made = []
    for sample, patch in parallel.each(lambda sample: Patch.of(sample, size), samples):
        if isinstance(patch, ImageError):
            raise ImageError(f"{sample.name}: {patch}")
        made.append(patch)
    return made


def _example(crop: Array, points: Array, hidden: Array) -> Example:
    fractions = ((points + 0.5) / len(crop)).astype(np.float32)
    return Example(*(from_numpy(np.array(array)) for array in (crop, fractions, hidden)))


def _disguised(
    crop: Array, points: Array, name: str, rng: np.random.Generator
) -> tuple[Array, Array]:
    jaw = points[COUNT : COUNT + 17]
    return disguises.wear(crop, points[:COUNT], name, rng, jaw if np.isfinite(jaw).all() else None)


def _faceless(patch: Patch, size: int, rng: np.random.Generator) -> Example:
    """Cut out what a detector takes for a face and is no upright one. It has no points."""
    side = len(patch.pixels)
    face = CropBox.around(patch.points[:COUNT])
    kind = rng.random()
    if kind < 0.25:  # the face upside down, by which a turned photo is noticed
        box = augmentation.jittered(replace(face, angle=face.angle + np.pi), rng, 1.0)
    elif kind < 0.4:  # a small part of the face, such as an eye
        x, y = rng.uniform(0.3, 0.7, 2) * side
        box = CropBox(x, y, rng.uniform(0.06, 0.18) * side, rng.normal(0, 0.3))
    else:  # something beside the face, such as an ear or a collar
        direction = rng.uniform(0, 2 * np.pi)
        away = rng.uniform(0.28, 0.42) * side * np.array([np.cos(direction), np.sin(direction)])
        x, y = side / 2 + away
        box = CropBox(x, y, rng.uniform(0.1, 0.4) * side, rng.uniform(0, 2 * np.pi))
    crop = crops.warp(patch.pixels, box.matrix(size), size)
    crop = augmentation.degraded(augmentation.relit(crop, rng), rng)
    return _example(crop, np.full_like(patch.points, np.nan), np.zeros(COUNT, bool))


@lru_cache(maxsize=2)
def _order(seed: int, epoch: int, count: int) -> Array:
    return np.random.default_rng([seed, epoch]).permutation(count)


class Stream(Dataset[Example]):
    """The endless examples of a run. Each depends on the seed and its number alone."""

    def __init__(self, patches: list[Patch], recipe: Recipe, size: int) -> None:
        self.patches, self.recipe, self.size = patches, recipe, size
        repeats = [1 if patch.model_labelled else recipe.repeats for patch in patches]
        self._turns = np.repeat(np.arange(len(patches)), repeats)

    def __getitem__(self, number: int) -> Example:
        recipe, size = self.recipe, self.size
        epoch, place = divmod(number, len(self._turns))
        patch = self.patches[self._turns[_order(recipe.seed, epoch, len(self._turns))[place]]]
        rng = np.random.default_rng([recipe.seed, epoch, place])
        if recipe.faceless and rng.random() < recipe.faceless:
            return _faceless(patch, size, rng)
        frame = CropBox.around(patch.points[:COUNT])
        if recipe.augmentation == "paper":
            frame = augmentation.as_in_the_paper(frame, rng)
        else:
            rough = _ROUGHNESS[rng.integers(len(_ROUGHNESS))]
            frame = augmentation.jittered(
                frame, rng, rough if recipe.augmentation == "full" else 0.45
            )
        matrix = frame.matrix(size)
        if recipe.augmentation == "full" and rng.random() < 0.6:
            crop, points = augmentation.reshaped(patch.pixels, patch.points, matrix, size, rng)
        else:
            crop, points = (
                crops.warp(patch.pixels, matrix, size),
                crops.transform(matrix, patch.points),
            )
        if recipe.neighbours and rng.random() < recipe.neighbours:
            other = self.patches[rng.integers(len(self.patches))]
            crop = augmentation.with_neighbour(
                crop, points[:COUNT], other.pixels, other.points[:COUNT], rng
            )
        hidden = patch.hidden
        if rng.random() < 0.5:
            crop, hidden = crop[:, ::-1].copy(), hidden[scheme.MIRROR]
            points = points[_MIRROR] * [-1, 1] + [size - 1, 0]
        if rng.random() < recipe.disguised:
            crop, covered = _disguised(crop, points, _WORN[rng.integers(len(_WORN))], rng)
            hidden = hidden | covered
        if recipe.augmentation == "full":
            crop = augmentation.degraded(augmentation.relit(crop, rng), rng)
        return _example(crop, points, hidden)


def for_validation(patches: Iterable[Patch], size: int, disguised: bool) -> list[Example]:
    """Take each face as it is and, if `disguised`, once more in a fixed disguise."""
    examples = []
    for number, patch in enumerate(patches):
        matrix = CropBox.around(patch.points[:COUNT]).matrix(size)
        crop, points = crops.warp(patch.pixels, matrix, size), crops.transform(matrix, patch.points)
        examples.append(_example(crop, points, patch.hidden))
        if disguised:
            name = disguises.ALL[number % len(disguises.ALL)]
            crop, covered = _disguised(crop, points, name, np.random.default_rng(number))
            examples.append(_example(crop, points, patch.hidden | covered))
    return examples
