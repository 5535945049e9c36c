"""Running evaluations and studies."""

from dataclasses import replace
from functools import partial

import numpy as np
from django.core.exceptions import ValidationError

from dfi.media.portraits import Portrait
from dfi.pipeline import Pipeline
from dfi_web.jobs.runner import Claim
from identification import serving
from identification.models import Index, ModelVersion
from identification.models.keypoints import keypoint_fields
from identification.services.uploads import stored_pixels
from identification.serving import cache as warm
from training.engine.data.formats.portraits import PLAIN
from training.engine.evaluation import keypoints, studies
from training.engine.evaluation.summaries import EvaluationSummary
from training.models import DatasetImage, Evaluation, Study, WorstImage
from training.services import datasets, results

_WORST = 12


def pipeline_of(model: ModelVersion) -> Pipeline:
    return warm.pipeline_for(Index(model=model, recogniser=serving.available_recogniser()))


def portrait_of(image: DatasetImage) -> Portrait:
    disguise = "" if image.disguise.lower() in PLAIN else image.disguise
    return Portrait(image.name, partial(stored_pixels, image.stored), image.group, disguise)


def evaluate(claim: Claim, row: Evaluation) -> None:
    images = list(results.measured_on(row.dataset, row.split))
    if not images:
        raise ValidationError("The data set has no such images any more.")
    pipeline, samples = pipeline_of(row.model), [datasets.as_sample(image) for image in images]
    if len(images) > 100:
        pipeline.keypoint_model.compile()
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
            if DatasetImage.objects.filter(pk=images[index].pk).exists():
                face = found[index]
                fields = (
                    {"error": means[index], **keypoint_fields(face.points, face.hidden)}
                    if face
                    else {}
                )
                WorstImage.objects.create(evaluation=row, image=images[index], **fields)


def study(claim: Claim, row: Study) -> None:
    loaded = warm.current()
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
