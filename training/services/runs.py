"""Launching, resuming and deleting training runs."""

import os
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts.models import Role, User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Queue
from identification.models import ModelVersion
from training.engine.train.recipes import RECIPES, SETTINGS, Recipe, TrainingError
from training.models import Dataset, DatasetImage, Run, Split

_TASK = "training.run"
# Seconds of one core to train on one image: a fixed part, and a part times the width squared.
_COST = {
    "compact": (0.022, 0.004),
    "spatial-fusion": (0.03, 6.0),
    "spatialnet": (0.025, 4.8),
    "coordinatenet": (0.008, 0.5),
}


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    settings: dict[str, Any]
    images: dict[str, list[int]]


def plan(
    dataset: Dataset,
    recipe: str,
    start_from: ModelVersion | None = None,
    extra: Dataset | None = None,
    **given: Any,
) -> Plan:
    settings = {name: given[name] for name in SETTINGS if given.get(name) not in {None, ""}}
    if start_from:
        network = settings.get("architecture", RECIPES[recipe].architecture)
        if not RECIPES[recipe].needs_model and network != start_from.card["architecture"]:
            raise ValidationError(
                {"start_from": f"This is not a {network} model. Start afresh instead."}
            )
        settings |= {name: start_from.card[name] for name in ("architecture", "width")}
    try:
        chosen = RECIPES[recipe].changed(**settings)
    except TrainingError as error:
        raise ValidationError(str(error)) from None
    if chosen.needs_model and not start_from:
        raise ValidationError(
            {"start_from": f"The {recipe} recipe starts from a model. Choose one."}
        )
    if chosen.needs_extra and not extra:
        raise ValidationError({"extra": f"The {recipe} recipe needs extra, model-labelled photos."})
    usable = DatasetImage.objects.permitted().labelled()
    own = usable.filter(dataset=dataset)
    train = list(own.filter(split=Split.TRAIN).values_list("pk", flat=True))
    if not train:
        raise ValidationError({"dataset": "It has no annotated images in its train split."})
    if extra and extra != dataset:
        held_out = own.exclude(split=Split.TRAIN).exclude(person="").values("group")
        more = usable.filter(dataset=extra).exclude(split=Split.TEST).exclude(group__in=held_out)
        train += more.values_list("pk", flat=True)
    validation = list(own.confirmed().filter(split=Split.VALIDATION).values_list("pk", flat=True))
    return Plan(chosen, settings, {"train": train, "validation": validation})


def estimate(planned: Plan, device: str = "auto") -> tuple[float, bool]:
    """Minutes, and whether they rest on a run of this network here rather than on a typical CPU."""
    recipe = planned.recipe
    alike = Run.objects.filter(status__architecture=recipe.architecture, status__width=recipe.width)
    earlier = (alike if device == "auto" else alike.filter(status__device=device)).first()
    fixed, by_width = _COST[recipe.architecture]
    typical = (os.cpu_count() or 1) ** 0.8 / (fixed + by_width * recipe.width**2)
    speed = earlier.status["images_per_second"] if earlier else typical
    minutes = recipe.epochs * len(planned.images["train"]) / speed / 60
    return min(minutes, recipe.minutes or minutes), earlier is not None


@transaction.atomic
def launch(
    user: User, dataset: Dataset, recipe: str, name: str = "", device: str = "auto", **more: Any
) -> Run:
    user.require(Role.TRAINER)
    planned = plan(dataset, recipe, **more)
    run = Run.objects.create(
        name=name,
        dataset=dataset,
        recipe=recipe,
        settings=planned.settings,
        start_from=more.get("start_from"),
        device=device,
        images=planned.images,
        job=jobs.start(user, _TASK, Queue.TRAIN),
    )
    run.name = name or f"{dataset.name[:150]} {recipe} {run.pk}"
    run.save(update_fields=["name"])
    return run


@transaction.atomic
def resume(user: User, run: Run) -> None:
    user.require(Role.TRAINER)
    if not Run.objects.select_for_update().get(pk=run.pk).can_resume:
        raise ValidationError("Only a cancelled or failed run can be resumed.")
    run.job = jobs.start(user, _TASK, Queue.TRAIN)
    run.save(update_fields=["job"])


def delete(user: User, run: Run) -> None:
    """Its model stays."""
    user.require(Role.TRAINER)
    if run.job.is_open:
        raise ValidationError("Cancel the run first.")
    run.delete()
