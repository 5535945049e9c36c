"""Named ways to train a network."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from dfi.errors import InputError

NETWORKS = {
    "compact": "Compact fusion",
    "spatial-fusion": "Spatial Fusion",
    "spatialnet": "SpatialNet",
    "coordinatenet": "CoordinateNet",
}
_LIMITS = {
    "epochs": (0.01, 10_000),
    "minutes": (0.01, 100_000),
    "batch": (2, 1024),
    "rate": (1e-9, 1e6),
    "width": (0.03, 2),
    "seed": (0, 2**31),
}
SETTINGS = ("architecture", *_LIMITS)


class TrainingError(InputError):
    """A run cannot start or go on."""


@dataclass(frozen=True)
class Recipe:
    """A network with the schedule and the examples that it is trained on."""

    name: str
    summary: str
    architecture: str = "compact"
    width: float = 1.0
    pretrained_trunk: str = ""  # a Hugging Face repository, for the compact network
    epochs: float = 300
    minutes: float | None = None  # with a time budget, the schedule ends with whichever is first
    batch: int = 32
    optimiser: Literal["adamw", "muon", "sgd"] = "adamw"
    rate: float = 2e-3
    augmentation: Literal["full", "light", "paper"] = "full"
    disguised: float = 0.55  # the share of training faces that get a synthetic disguise
    faceless: float = 0  # the share of examples that show no face
    neighbours: float = 0  # the share that show a second face close beside the labelled one
    repeats: int = 1  # how often an annotated face is shown for each showing of an extra one
    frozen_stages: int = 0  # the trunk's first, which keep their weights and cost most to train
    regressed: bool = False  # the paper's squared error against Gaussians, not a likelihood
    needs_model: bool = False
    needs_extra: bool = False  # more photos, labelled by a model
    pooling_clips: int = 0  # composed clips to learn temporal pooling on, after training
    seed: int = 0

    def changed(self, **settings: Any) -> "Recipe":
        """Return a copy with those settings that are given."""
        given = {name: settings[name] for name in SETTINGS if settings.get(name) not in {None, ""}}
        for name, (low, high) in _LIMITS.items():
            if not low <= given.get(name, low) <= high:
                raise TrainingError(f"The {name} setting must be from {low:g} to {high:g}.")
        return replace(self, **given)


_COMPACT = Recipe(
    "compact",
    "Trains the compact network afresh, from an ImageNet trunk.",
    pretrained_trunk="timm/mobilenetv3_large_100.ra_in1k",
    pooling_clips=160,
)
_NARROW = Recipe(
    "", "", width=0.0625, epochs=60, batch=8, optimiser="muon", rate=0.02, augmentation="light"
)
_COORDINATES = replace(_NARROW, architecture="coordinatenet", width=0.125, rate=0.007)

RECIPES = {
    recipe.name: recipe
    for recipe in (
        Recipe(
            "fine-tune",
            "Adapts an existing model to your photos in minutes.",
            epochs=60,
            batch=16,
            rate=4e-4,
            disguised=0.4,
            needs_model=True,
        ),
        _COMPACT,
        replace(
            _COMPACT,
            name="refine",
            summary="A long run from an existing compact model.",
            optimiser="muon",
            rate=0.01,
            needs_model=True,
        ),
        replace(
            _COMPACT,
            name="distil",
            summary="The same, and it also learns from extra photos without points.",
            optimiser="muon",
            rate=0.005,
            batch=48,
            frozen_stages=2,
            disguised=0.62,
            faceless=0.04,
            neighbours=0.2,
            repeats=3,
            needs_model=True,
            needs_extra=True,
        ),
        Recipe(
            "paper",
            "Singh et al.: full-width Spatial Fusion with SGD. It needs a GPU.",
            architecture="spatial-fusion",
            epochs=90,
            batch=20,
            optimiser="sgd",
            rate=1e-5,
            augmentation="paper",
            disguised=0,
            regressed=True,
        ),
        replace(
            _NARROW,
            name="spatial-fusion",
            summary="The paper's network, narrowed for a CPU.",
            architecture="spatial-fusion",
        ),
        replace(
            _NARROW,
            name="spatialnet",
            summary="The same without its fusion stage.",
            architecture="spatialnet",
        ),
        replace(_COORDINATES, name="coordinatenet", summary="Gives coordinates, not heat-maps."),
        replace(
            _COORDINATES,
            name="coordinatenet-extended",
            summary="CoordinateNet with extra, model-labelled photos.",
            needs_extra=True,
        ),
    )
}
