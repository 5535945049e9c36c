"""Running evaluations and studies."""

from dataclasses import replace
from functools import partial

import numpy as np
from django.core.exceptions import ValidationError

from dfi.detection.faces import Face
from dfi.media.portraits import Portrait
from dfi_web.jobs.runner import Claim
from identification.models.keypoints import keypoint_fields
from identification.services.uploads import stored_pixels
from identification.serving import pipelines
from identification.serving.cache import LoadedIndex
from training.engine.data.formats.portraits import PLAIN
from training.engine.evaluation import keypoints, studies
from training.engine.evaluation.summaries import EvaluationSummary
from training.models import DatasetImage, Evaluation, Study, WorstImage
from training.services import datasets, results

_WORST = 12  # images whose errors are shown


def portrait_of(image: DatasetImage) -> Portrait:
    """Describe a data-set image as the library's studies and calibrations take it."""
    disguise = "" if image.disguise.lower() in PLAIN else image.disguise
    return Portrait(image.name, partial(stored_pixels, image.stored), image.group, disguise)


def evaluate(claim: Claim, row: Evaluation) -> None:
    """Measure a model's keypoints on a data set, and store the summary and the worst images."""
    images = list(results.measured_on(row.dataset, row.split))
    if not images:
        raise ValidationError("The data set has no such images any more.")
    samples = [datasets.as_sample(image) for image in images]
    pipeline = pipelines.for_model(row.model)
    found = keypoints.find(pipeline.faces, samples, claim.report)
    errors = keypoints.distances(found, [sample.points for sample in samples])
    trained_on = {pk for run in row.model.runs.all() for pk in run.images["train"]}
    row.summary = EvaluationSummary(
        **vars(keypoints.summarise(errors, samples)),
        detector="YuNet" if pipeline.recogniser else "Viola-Jones",
        trained_on=sum(image.pk in trained_on for image in images),
    ).to_dict()
    means = np.nanmean(errors, axis=1)
    with claim.writing():
        row.save(update_fields=["summary"])
        row.worst.all().delete()
        for index in np.argsort(-means)[:_WORST]:
            _save_worst(row, images[index], found[index], means[index])


def _save_worst(row: Evaluation, image: DatasetImage, face: Face | None, error: float) -> None:
    if not DatasetImage.objects.filter(pk=image.pk).exists():  # its subject was erased meanwhile
        return
    fields = {"error": error, **keypoint_fields(face.points, face.hidden)} if face else {}
    WorstImage.objects.create(evaluation=row, image=image, **fields)


def study(claim: Claim, loaded: LoadedIndex, row: Study) -> None:
    """Measure identification on a data set's people with the index in service."""
    people = DatasetImage.objects.filter(dataset=row.dataset).permitted().exclude(person="")
    row.model = loaded.index.model
    summary = studies.run(
        loaded.pipeline,
        loaded.calibration,
        [portrait_of(image) for image in people],
        per_disguise=row.per_disguise,
        progress=claim.report,
    )
    row.summary = replace(summary, index=loaded.index.pk).to_dict()
    with claim.writing():
        row.save(update_fields=["model", "summary"])
