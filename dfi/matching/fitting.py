"""Fitting a calibration, and checking whether a new model may keep another's."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dfi import disguises
from dfi.errors import CalibrationError, ImageError
from dfi.keypoints.occlusion import VIEWS, Occlusion
from dfi.keypoints.points import Array
from dfi.matching.calibration import Calibration
from dfi.matching.matcher import Template
from dfi.media.portraits import Portrait, gallery_and_probes
from dfi.pipeline import Pipeline, track_of
from dfi.runtime import parallel
from dfi.runtime.progress import Progress, quiet

MIN_PEOPLE = 300
MIN_CHECKED = 3  # photos
_WORN = (
    "mask",
    "sunglasses",
    "scarf",
    "sunglasses+cap",
    "sunglasses+mask",
    "mask",
    "sunglasses",
    "sunglasses+scarf",
)
_LOOKS = 40  # so few that many strangers wear the very same thing
_SHRINKAGE = 1.0  # full whitening would blow up directions that hold only noise


def _template(pipeline: Pipeline, pixels: Array) -> Template | None:
    """With every view in which this face could be compared."""
    if not (faces := pipeline.faces(pixels)):
        return None
    return pipeline.describe(
        track_of(pixels, faces[0]),
        sorted({Occlusion.NONE, *(faces[0].occlusion | view for view in VIEWS)}),
    )


def _disguised(pixels: Array, plain: Template, number: int) -> Array:
    return disguises.wear(
        pixels, plain.points, _WORN[number % len(_WORN)], np.random.default_rng(number % _LOOKS)
    )[0]


def fit(
    pipeline: Pipeline, portraits: Sequence[Portrait], progress: Progress = quiet
) -> Calibration:
    """From one photo of each person, as it is and in two synthetic disguises."""
    people = gallery_and_probes(portraits)[0]
    if pipeline.recogniser is None or not pipeline.keypoint_model.flags_hidden:
        raise CalibrationError("Calibration needs the recogniser, and a network with hidden flags.")
    if len(people) < MIN_PEOPLE:
        raise CalibrationError(
            f"Calibration needs plain photos of {MIN_PEOPLE} people; there are {len(people)}."
        )

    def describe(number: int) -> list[Template | None]:
        pixels = people[number].read()
        if not (plain := _template(pipeline, pixels)):
            return []
        name, rng = disguises.ALL[number % len(disguises.ALL)], np.random.default_rng([1, number])
        worn = _disguised(pixels, plain, number), disguises.wear(pixels, plain.points, name, rng)[0]
        return [plain, *(_template(pipeline, one) for one in worn)]

    rows = []
    for number, made in parallel.each(describe, range(len(people))):
        progress(number / len(people), f"Calibrating on person {number + 1:,} of {len(people):,}")
        if not isinstance(made, ImageError):
            rows += [(number, one.occlusion, one.vectors) for one in made if one]
    if not rows:
        raise CalibrationError("The model finds no face to be calibrated on.")
    persons, covers, vectors = (np.array(column) for column in zip(*rows, strict=True))
    return replace(
        from_vectors(persons, covers, vectors),
        keypoints=pipeline.keypoint_model.digest,
        recogniser=pipeline.recogniser.spec.identity,
    )


def from_vectors(persons: Array, covers: Array, vectors: Array) -> Calibration:
    """A row for each face. A person's first is the plain one."""
    if np.bincount(covers, minlength=len(VIEWS)).min() < 40:
        raise CalibrationError("The model too seldom notices a disguise to be calibrated.")
    # Whitening pushes apart the very people that it was fitted on. So strangers' scores are taken
    # within each half of the people, under the other half's whitening.
    first = np.random.default_rng(0).permutation(persons.max() + 1)[persons] % 2 == 0
    folds = [
        (half, _whitening(persons[~half], covers[~half], vectors[~half]))
        for half in (first, ~first)
    ]

    def strangers(probe: Occlusion, enrolled: Occlusion) -> Iterator[Array]:
        for half, whitening in folds:
            rows, columns = half & (covers == probe), half & (covers == enrolled)
            a = whitening.project(vectors[rows], probe, probe | enrolled)
            b = whitening.project(vectors[columns], enrolled, probe | enrolled)
            one, other = persons[rows][:, None], persons[columns]
            yield (a @ b.T)[one < other if probe == enrolled else one != other]

    tails = [[tail(np.concatenate(list(strangers(a, b)))) for b in VIEWS] for a in VIEWS]
    return replace(_whitening(persons, covers, vectors), tails=np.array(tails))


def _whitening(persons: Array, covers: Array, vectors: Array) -> Calibration:
    """It plays down the directions in which faces vary most, and those that a disguise moves."""
    _, plain, own = np.unique(persons, return_index=True, return_inverse=True)
    worn = np.arange(len(persons)) != plain[own]
    means, projections = [], []
    for view in VIEWS:
        both = vectors[:, 0] + vectors[:, int(view)]
        groups = [plain if not cover else covers == cover for cover in VIEWS]
        means.append([both[group].mean(axis=0) for group in groups])
        spreads = [both[plain]]
        if view:
            spreads.append((both - both[plain[own]])[worn & (covers == view)])
        variances, axes = np.linalg.eigh(sum(np.cov(x.T) / x.var(axis=0).sum() for x in spreads))
        projections.append(axes / np.sqrt(variances + _SHRINKAGE * variances.mean()))
    return Calibration("", "", np.array(means, np.float32), np.array(projections, np.float32))


def tail(scores: Array) -> tuple[float, float]:
    """The line a + b * k through the scores that one in 10 ** k exceeds, over the last two decades
    that ten scores still support. Tails thin out faster than this, so beyond them it errs high."""
    deepest = math.log10(len(scores) / 10)
    k = np.linspace(max(1, deepest - 2), deepest, 9)
    b, a = np.polyfit(k, np.quantile(scores, 1 - 10**-k), 1)
    return float(a), float(b)


@dataclass(frozen=True)
class Agreement:
    """How alike two keypoint models make the same faces look to the recogniser."""

    faces: int
    cosine: float  # which nine in ten faces exceed
    covers: float  # the share on which they agree about what is covered
    strangers: float  # how much the new model raises the high scores between different people

    @property
    def holds(self) -> bool:
        return self.cosine >= 0.85 and self.covers >= 0.9 and self.strangers <= 0.03

    def __str__(self) -> str:
        return (
            f"On {self.faces} plain and synthetically disguised faces, nine in ten of its "
            "templates are within a "
            f"cosine of {self.cosine:.2f} of the shipped model's (0.85 is needed), and the "
            "two agree on what is "
            f"covered in {self.covers:.0%} (90%). Strangers' high scores move by "
            f"{self.strangers:+.2f} (at most +0.03)."
        )


def compare(
    new: Pipeline,
    known: Pipeline,
    calibration: Calibration,
    portraits: Sequence[Portrait],
    progress: Progress = quiet,
) -> Agreement | None:
    """None if there are too few faces to tell."""

    def describe(number: int) -> list[tuple[Template, Template | None]]:
        pixels = portraits[number % len(portraits)].read()
        if not (plain := _template(known, pixels)):
            return []
        worn = _disguised(pixels, plain, number)
        pairs = [(plain, pixels)] if number < len(portraits) else []
        return [
            (old, _template(new, face))
            for old, face in (*pairs, (_template(known, worn), worn))
            if old
        ]

    count = max(len(portraits), 12) if portraits else 0
    persons, pairs = [], []
    for number, found in parallel.each(describe, range(count)):
        progress(number / count, "Checking the calibration")
        if not isinstance(found, ImageError):
            pairs += found
            persons += [portraits[number % len(portraits)].person] * len(found)
    if len(set(persons)) < MIN_CHECKED:
        return None

    def whole(template: Template) -> Array:
        assert template.vectors is not None
        return calibration.project(template.vectors, Occlusion.NONE, Occlusion.NONE)

    before = np.array([whole(old) for old, _ in pairs])
    after = np.array([whole(made) if made else 0 * before[0] for _, made in pairs])
    different = np.array(persons)[:, None] != np.array(persons)
    high_before, high_after = (np.quantile((x @ x.T)[different], 0.95) for x in (before, after))
    return Agreement(
        len(pairs),
        float(np.quantile((before * after).sum(axis=1), 0.1)),
        float(
            np.mean([made is not None and made.occlusion == old.occlusion for old, made in pairs])
        ),
        float(high_after - high_before),
    )
