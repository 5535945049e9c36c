"""Photos without annotations, labelled by a model."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from identification.vision import parallel
from identification.vision.errors import ImageError
from identification.vision.pipeline import Pipeline
from identification.vision.points import COUNT, Array
from training.engine.samples import Sample


@dataclass(frozen=True)
class Portrait:
    name: str
    read: Callable[[], Array]
    person: str = ""
    disguise: str = ""  # a real one; empty for a plain face


def label(pipeline: Pipeline, portrait: Portrait) -> Sample | None:
    """The main face, model-labelled."""
    faces = pipeline.faces(portrait.read())
    if not faces:
        return None
    hidden = np.zeros(COUNT, bool) if faces[0].hidden is None else faces[0].hidden
    return Sample(portrait.name, portrait.read, faces[0].points, hidden, group=portrait.person)


def label_all(pipeline: Pipeline, portraits: Iterable[Portrait]) -> Iterator[Sample]:
    for _, sample in parallel.each(lambda portrait: label(pipeline, portrait), portraits):
        if sample and not isinstance(sample, ImageError):
            yield sample
