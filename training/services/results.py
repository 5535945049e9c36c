"""Starting evaluations and studies, and their tables and charts."""

from collections.abc import Iterable
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.http import Http404

from accounts import audit
from accounts.models import Action, Role, User
from dfi_web.jobs import services as jobs
from dfi_web.jobs.models import Queue
from identification import serving
from identification.models import ModelVersion
from training.engine.evaluation.summaries import EvaluationSummary
from training.engine.reporting import charts, tables
from training.models import Dataset, DatasetImage, Evaluation, Run, Study
from training.models.datasets import DatasetImageQuerySet

CURVES = {"loss": "Training loss", "nme": "Validation NME (lower is better)"}


def measured_on(dataset: Dataset | None, split: str) -> DatasetImageQuerySet:
    """A model is never measured against a model's labels."""
    images = DatasetImage.objects.filter(dataset=dataset).permitted().confirmed()
    return images.filter(split=split) if split else images


@transaction.atomic
def evaluate(user: User, model: ModelVersion, dataset: Dataset, split: str = "test") -> Evaluation:
    user.require(Role.TRAINER)
    if not measured_on(dataset, split).exists():
        raise ValidationError(
            f"{dataset} has no confirmed points{f' in its {split} split' if split else ''}."
        )
    job = jobs.start(user, "training.evaluate", Queue.BATCH)
    return Evaluation.objects.create(
        model=model, dataset=dataset, dataset_name=dataset.name, split=split, job=job
    )


@transaction.atomic
def study(user: User, dataset: Dataset, per_disguise: int = 50) -> Study:
    """Of the model in service."""
    user.require(Role.TRAINER)
    if dataset.images.exclude(person="").order_by().values("group").distinct().count() < 5:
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
    index, margin = serving.lock().index, 0.0
    if target is not None:
        offers = {one["target"]: one["threshold"] for one in study.summary.get("offers", [])}
        if target not in offers:
            raise ValidationError({"target": "This study has no threshold for that rate."})
        if study.summary["index"] != index.pk:
            raise ValidationError("The models have changed since this study. Run a new one.")
        margin = offers[target] - study.summary["default_threshold"]
    index.margin = margin
    index.save(update_fields=["margin"])
    audit.record(user, Action.ADMINISTERED, f"threshold {margin:+.3f}, from study {study.pk}")


def delete(user: User, result: Evaluation | Study) -> None:
    user.require(Role.TRAINER)
    if result.job.is_open:
        raise ValidationError("Cancel it first.")
    result.delete()


def _by_name(rows: Iterable[Any]) -> dict[str, Any]:
    rows = list(rows)
    names = [str(row) for row in rows]
    return {
        name if names.count(name) == 1 else f"{name} ({row.pk})": row
        for name, row in zip(names, rows, strict=True)
    }


def summaries(evaluations: Iterable[Evaluation]) -> dict[str, EvaluationSummary]:
    return {name: row.figures for name, row in _by_name(evaluations).items() if row.summary}


def evaluation_tables(evaluations: Iterable[Evaluation]) -> list[tables.ResultTable]:
    return tables.of_evaluations(done) if (done := summaries(evaluations)) else []


def study_tables(study: Study) -> list[tables.ResultTable]:
    return tables.of_study(study.figures) if study.figures else []


def table_csv(among: list[tables.ResultTable], key: str) -> str:
    if table := next((table for table in among if table.key == key), None):
        return table.csv()
    raise Http404


def accuracy_chart(evaluations: Iterable[Evaluation], point: int) -> bytes:
    """`point` is 1 to 14, or 0 for all of them."""
    if not 0 <= point < len(charts.POINT_TITLES):
        raise Http404
    return charts.accuracy(summaries(evaluations), point - 1)


def study_charts(study: Study) -> list[str]:
    methods = study.summary.get("methods", [])
    return ["errors", *methods] if "appearance" in methods else list(methods)


def study_chart(study: Study, key: str) -> bytes:
    figures = study.figures
    if figures is None or key not in study_charts(study):
        raise Http404
    return charts.trade_off(figures) if key == "errors" else charts.ranks(figures, key)


def curve_chart(runs: Iterable[Run], curve: str) -> bytes:
    if curve not in CURVES:
        raise Http404
    series = {
        name: [(row["epoch"], row[curve]) for row in run.history]
        for name, run in _by_name(runs).items()
    }
    return charts.lines(CURVES[curve], "Epoch", "", series)
