"""Photos without annotations, labelled by a model."""

from collections.abc import Iterable, Iterator

import numpy as np

from dfi.errors import ImageError
from dfi.keypoints.points import COUNT
from dfi.media.portraits import Portrait
from dfi.pipeline import Pipeline
from dfi.runtime import parallel
from training.engine.data.samples import Sample


def label(pipeline: Pipeline, portrait: Portrait) -> Sample | None:
    """Label a photo's main face with the model's own points."""
    faces = pipeline.faces(portrait.read())
    if not faces:
        return None
    hidden = np.zeros(COUNT, bool) if faces[0].hidden is None else faces[0].hidden
    return Sample(portrait.name, portrait.read, faces[0].points, hidden, group=portrait.person)


def label_all(pipeline: Pipeline, portraits: Iterable[Portrait]) -> Iterator[Sample]:
    """Label every photo that shows a face."""
    for _, sample in parallel.each(lambda portrait: label(pipeline, portrait), portraits):
        if sample and not isinstance(sample, ImageError):
            yield sample
