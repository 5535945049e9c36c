"""How well a model places keypoints, starting from the product's own detector."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from dfi.detection.faces import Face
from dfi.errors import ImageError
from dfi.keypoints import points as scheme
from dfi.keypoints.crops import CropBox
from dfi.keypoints.points import COUNT, Array
from dfi.runtime import parallel
from dfi.runtime.progress import Progress, quiet
from training.engine.data.samples import Sample
from training.engine.evaluation import metrics

DISTANCES = (5, 10, 15)
CURVE = np.arange(0, 20.5, 0.5)
PARTS = {
    **{name.capitalize(): points for name, points in scheme.REGIONS.items()},
    "Outer points": scheme.OUTER,
    "Inner points": [point for point in range(COUNT) if point not in scheme.OUTER],
}
Summary = dict[str, Any]
Finder = Callable[[Array], list[Face]]


def meant(faces: Sequence[Face], truth: Array) -> Face | None:
    """The face whose box is on the labelled one. Its keypoints play no part in the choice."""
    frame = CropBox.around(truth)

    def distance(face: Face) -> float:
        return float(np.linalg.norm(face.box[:2] + face.box[2:] / 2 - [frame.x, frame.y]))

    near = [
        f
        for f in faces
        if distance(f) < 0.3 * frame.side and 0.4 < f.box[2:].max() / frame.side < 2
    ]
    return min(near, key=distance, default=None)


def find(
    finder: Finder, samples: Sequence[Sample], progress: Progress = quiet
) -> list[Face | None]:
    found = []
    for sample, face in parallel.each(lambda s: meant(finder(s.read()), s.points), samples):
        if isinstance(face, ImageError):
            raise ImageError(f"{sample.name}: {face}")
        found.append(face)
        progress(len(found) / len(samples), f"Image {len(found):,} of {len(samples):,}")
    return found


def distances(found: Sequence[Face | None], truths: Sequence[Array]) -> Array:
    """(N, 14), with infinity for the labelled points of a face that was missed."""
    points = [np.full((COUNT, 2), np.inf) if face is None else face.points for face in found]
    return metrics.errors(np.array(points), np.array(truths))


def figures(errors: Array) -> Summary:
    """A missed face lowers the accuracies; the NME is of the faces that were found."""
    return {
        "faces": len(errors),
        "missed": int(np.isinf(errors).any(axis=1).sum()),
        "nme": metrics.nme(errors),
        "within": [metrics.accuracy(errors, d) for d in DISTANCES],
    }


def summarise(errors: Array, samples: Sequence[Sample]) -> Summary:
    def by(tag: str) -> Summary:
        tags = np.array([getattr(sample, tag) for sample in samples])
        return {str(name): figures(errors[tags == name]) for name in np.unique(tags) if name}

    columns = [errors[:, [point]] for point in range(COUNT)]
    return {
        **figures(errors),
        "points": [figures(column) for column in columns],
        "curves": [[metrics.accuracy(part, d) for d in CURVE] for part in (*columns, errors)],
        "parts": {name: figures(errors[:, points]) for name, points in PARTS.items()},
        "disguises": by("disguise"),
        "backgrounds": by("background"),
    }


def evaluate(finder: Finder, samples: Sequence[Sample], progress: Progress = quiet) -> Summary:
    return summarise(
        distances(find(finder, samples, progress), [s.points for s in samples]), samples
    )
