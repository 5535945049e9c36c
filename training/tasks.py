from typing import Any, TypeVar

from django.core.exceptions import ValidationError
from django.db.models import Model

from dfi_web.jobs.runner import Claim, task
from identification.models import ModelVersion
from identification.tasks import EXPECTED
from training.models import Dataset, Evaluation, Run, Study
from training.services import versions
from training.work import datasets, results, runs
from training.work import versions as version_work

Row = TypeVar("Row", bound=Model)


def _row(kind: type[Row], **lookup: Any) -> Row:
    if row := kind._default_manager.filter(**lookup).first():
        return row
    raise ValidationError(f"Its {kind._meta.verbose_name} has been deleted.")


@task("training.import", EXPECTED)
def import_dataset(claim: Claim, dataset: int, folder: str, folders_are_people: bool) -> None:
    datasets.import_folder(claim, _row(Dataset, pk=dataset), folder, folders_are_people)


@task("training.build", EXPECTED)
def build(claim: Claim, dataset: int, **how: Any) -> None:
    datasets.build(claim, _row(Dataset, pk=dataset), **how)


@task("training.run", EXPECTED)
def run(claim: Claim) -> None:
    runs.train(claim, _row(Run, job=claim.job))


@task("training.evaluate", EXPECTED)
def evaluate(claim: Claim) -> None:
    results.evaluate(claim, _row(Evaluation, job=claim.job))


@task("training.study", EXPECTED)
def study(claim: Claim) -> None:
    results.study(claim, _row(Study, job=claim.job))


@task(versions.UPLOAD, EXPECTED)
def upload_model(claim: Claim, name: str) -> dict[str, int]:
    return {"model": version_work.accept_upload(claim, name).pk}


@task(versions.EXPORT, EXPECTED)
def export_onnx(claim: Claim, model: int) -> None:
    version_work.export_onnx(claim, _row(ModelVersion, pk=model))


@task(versions.ACTIVATE, EXPECTED)
def activate(claim: Claim, model: int) -> None:
    version_work.activate(claim, _row(ModelVersion, pk=model))
