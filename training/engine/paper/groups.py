"""Several faces in one photo (the paper's section 4.4), composed from single ones."""

from collections.abc import Sequence

import numpy as np

from training.engine.data.samples import Sample
from training.engine.evaluation import keypoints
from training.engine.evaluation.keypoints import Finder, Summary


def measure(finder: Finder, samples: Sequence[Sample], per_photo: int) -> Summary:
    """The samples, which must be of one size, are set side by side."""
    found, truths = [], []
    for start in range(0, len(samples) - per_photo + 1, per_photo):
        tiles = [sample.read() for sample in samples[start : start + per_photo]]
        faces = finder(np.hstack(tiles))
        for place, tile in enumerate(tiles):
            truths.append(samples[start + place].points + np.array([place * tile.shape[1], 0]))
            found.append(keypoints.meant(faces, truths[-1]))
    return keypoints.figures(keypoints.distances(found, truths))
