"""Starting and deleting evaluations and studies, and putting a study's threshold in service."""

from django.core.exceptions import ValidationError
from django.db import transaction

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Queue
from identification import serving
from identification.models import ModelVersion
from training.engine.evaluation.summaries import FEWEST_PEOPLE
from training.models import Dataset, DatasetImage, Evaluation, Study
from training.models.datasets import DatasetImageQuerySet


def measured_on(dataset: Dataset | None, split: str) -> DatasetImageQuerySet:
    """Select the images that an evaluation uses. It never measures against a model's labels."""
    images = DatasetImage.objects.filter(dataset=dataset).permitted().confirmed()
    return images.filter(split=split) if split else images


@transaction.atomic
def evaluate(user: User, model: ModelVersion, dataset: Dataset, split: str = "test") -> Evaluation:
    """Queue an evaluation of a model on one split, or with no split on all images."""
    user.require(Role.TRAINER)
    if not measured_on(dataset, split).exists():
        where = f" in its {split} split" if split else ""
        raise ValidationError(f"{dataset} has no confirmed points{where}.")
    job = jobs.start(user, "training.evaluate", Queue.BATCH)
    return Evaluation.objects.create(
        model=model, dataset=dataset, dataset_name=dataset.name, split=split, job=job
    )


@transaction.atomic
def study(user: User, dataset: Dataset, per_disguise: int = 50) -> Study:
    """Queue an identification study of the model in service."""
    user.require(Role.TRAINER)
    people = dataset.images.exclude(person="").order_by().values("group").distinct()
    if people.count() < FEWEST_PEOPLE:
        raise ValidationError(
            {"dataset": "A study needs five people or more. Import it with their names."}
        )
    return Study.objects.create(
        model=serving.current().index.model,
        dataset=dataset,
        dataset_name=dataset.name,
        per_disguise=per_disguise,
        job=jobs.start(user, "training.study", Queue.BATCH),
    )


@transaction.atomic
def set_threshold(user: User, study: Study, target: float | None) -> None:
    """Use the study's threshold for this false-match rate, or with None the default again.

    It is kept as a margin over the default, and so goes on rising with the gallery's size.
    """
    user.require(Role.ADMINISTRATOR)
    index = serving.lock().index
    margin = 0.0
    if target is not None:
        figures = study.figures
        offers = {offer.target: offer for offer in figures.offers} if figures else {}
        if figures is None or target not in offers:
            raise ValidationError({"target": "This study has no threshold for that rate."})
        if figures.index != index.pk:
            raise ValidationError("The models have changed since this study. Run a new one.")
        margin = figures.margin(offers[target])
    index.margin = margin
    index.save(update_fields=["margin"])
    audit.record(user, Action.ADMINISTERED, f"threshold {margin:+.3f}, from study {study.pk}")


def delete(user: User, result: Evaluation | Study) -> None:
    """Delete an evaluation or a study whose job has ended."""
    user.require(Role.TRAINER)
    if result.job.is_open:
        raise ValidationError("Cancel it first.")
    result.delete()
