"""Identification studies: the paper's five-way test, and rank-k curves."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from identification.vision import parallel, starnet
from identification.vision.calibration import Calibration
from identification.vision.cover import VIEWS
from identification.vision.errors import ImageError
from identification.vision.gallery import Gallery, Template
from identification.vision.pipeline import Pipeline, track_of
from identification.vision.points import Array
from training.engine import disguises, labelling, scenes
from training.engine.labelling import Portrait
from training.engine.recipes import TrainingError
from training.engine.samples import Progress, quiet

METHODS = ("appearance", "star-net", "star-net with roll")
RANKS = 20
Summary = dict[str, Any]


@dataclass(frozen=True)
class Trial:
    """One probe. Its photo is never the one that its person is enrolled with."""

    portrait: Portrait
    disguise: str
    background: str = ""  # set when the disguise is synthetic


def five_way(beaten_by: int, strangers: int) -> float:
    """The chance of coming first among five, over all choices of the four others."""
    return math.comb(strangers - beaten_by, 4) / math.comb(strangers, 4)


def interval(hits: float, count: int) -> tuple[float, float]:
    """Wilson's 95% interval of a share, in percent."""
    z2 = 1.96**2
    spread = math.sqrt(z2 * (hits * (count - hits) / count + z2 / 4))
    return 100 * (hits + z2 / 2 - spread) / (count + z2), 100 * (hits + z2 / 2 + spread) / (
        count + z2
    )


def divide(portraits: Sequence[Portrait]) -> tuple[list[Portrait], list[Portrait]]:
    """Each person's first plain photo for the gallery, and their other photos as probes."""
    enrolled: dict[str, Portrait] = {}
    for portrait in portraits:
        if portrait.person and not portrait.disguise:
            enrolled.setdefault(portrait.person, portrait)
    probes = [p for p in portraits if p.person in enrolled and p.name != enrolled[p.person].name]
    return list(enrolled.values()), probes


def _trials(probes: Sequence[Portrait], per_disguise: int, seed: int) -> Iterator[Trial]:
    yield from (Trial(probe, probe.disguise or "none") for probe in probes)
    plain = [probe for probe in probes if not probe.disguise]
    rng = np.random.default_rng(seed)
    for disguise in disguises.PAPER:
        for index in rng.permutation(len(plain))[:per_disguise]:
            yield from (
                Trial(plain[index], disguise, background) for background in scenes.BACKGROUNDS
            )


def run(
    pipeline: Pipeline,
    calibration: Calibration,
    portraits: Sequence[Portrait],
    *,
    per_disguise: int = 100,
    seed: int = 0,
    progress: Progress = quiet,
) -> Summary:
    enrolled, probes = divide(portraits)
    gallery: Gallery[int] = Gallery(calibration)
    rows: dict[str, int] = {}
    rolled = []

    def template(pixels: Array, probe: bool) -> Template | None:
        faces = pipeline.faces(pixels)
        if not faces:
            return None
        return pipeline.describe(
            track_of(pixels, faces[0]), gallery.views_for(faces[0].cover) if probe else VIEWS
        )

    for done, (portrait, made) in enumerate(
        parallel.each(lambda p: template(p.read(), False), enrolled)
    ):
        progress(0.2 * done / len(enrolled), f"Gallery photo {done + 1:,} of {len(enrolled):,}")
        if isinstance(made, Template):
            rows[portrait.person] = len(gallery)
            gallery.add(len(gallery), len(gallery), made)
            rolled.append(starnet.angles(made.points, remove_roll=False))
    trials = list(_trials([probe for probe in probes if probe.person in rows], per_disguise, seed))
    if len(gallery) < 5 or not trials:
        raise TrainingError(
            "A study needs five people with a plain photo, and a second photo of at least one."
        )
    sources = {
        s.name: s
        for s in labelling.label_all(pipeline, {t.portrait for t in trials if t.background})
    }

    def attempt(number: int) -> Template | None:
        trial = trials[number]
        if not trial.background:
            return template(trial.portrait.read(), True)
        if (source := sources.get(trial.portrait.name)) is None:
            return None
        scene = scenes.compose(
            source, trial.disguise, trial.background, np.random.default_rng([seed, number])
        )
        return template(scene.read(), True)

    methods = METHODS if pipeline.recogniser else METHODS[1:]
    outcomes: dict[tuple[str, str], dict[str, list[Outcome]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for number, probe in parallel.each(attempt, range(len(trials))):
        trial = trials[number]
        progress(0.2 + 0.8 * number / len(trials), f"Probe {number + 1:,} of {len(trials):,}")
        scores = (
            {}
            if probe is None or isinstance(probe, ImageError)
            else _scores(gallery, np.array(rolled), probe)
        )
        for method in methods:
            outcome = Outcome.of(scores.get(method), rows[trial.portrait.person])
            for disguise in (trial.disguise, "all ten") if trial.background else (trial.disguise,):
                outcomes[trial.background, disguise][method].append(outcome)
    return {
        "people": len(gallery),
        "methods": list(methods),
        "groups": [
            {"background": background, "disguise": disguise}
            | {method: summarise(each, len(gallery)) for method, each in by_method.items()}
            for (background, disguise), by_method in sorted(
                outcomes.items(), key=lambda pair: _order(*pair[0])
            )
        ],
    }


def _order(background: str, disguise: str) -> tuple[int, int, str]:
    names = ["none", *disguises.PAPER, "all ten"]
    return (
        ("", *scenes.BACKGROUNDS).index(background),
        names.index(disguise) if disguise in names else 1,
        disguise,
    )


def _scores(gallery: Gallery[int], rolled: Array, probe: Template) -> dict[str, Array]:
    return {
        "appearance": gallery.scores(probe),
        "star-net": gallery.scores(Template(probe.points, probe.cover)),
        "star-net with roll": -starnet.tau(rolled, starnet.angles(probe.points, remove_roll=False)),
    }


@dataclass(frozen=True)
class Outcome:
    beaten_by: int | None  # how many strangers score as high as the right person; None: no face
    right: float = -math.inf
    stranger: float = -math.inf  # the best score with the right person taken out

    @classmethod
    def of(cls, scores: Array | None, row: int) -> "Outcome":
        if scores is None:
            return cls(None)
        others = np.delete(scores, row)
        return cls(int((others >= scores[row]).sum()), float(scores[row]), float(others.max()))


def open_set(outcomes: Sequence[Outcome], fpir: float) -> tuple[int, float]:
    """How many are named rightly at the lowest threshold that names this share of strangers."""
    strangers = sorted((outcome.stranger for outcome in outcomes), reverse=True)
    threshold = strangers[int(fpir * len(outcomes))]
    return sum(one.beaten_by == 0 and one.right > threshold for one in outcomes), threshold


def summarise(outcomes: Sequence[Outcome], people: int) -> Summary:
    count = len(outcomes)
    found = [outcome.beaten_by for outcome in outcomes if outcome.beaten_by is not None]
    first = found.count(0)
    return {
        "probes": count,
        "no_face": count - len(found),
        "five_way": 100 * sum(five_way(beaten, people - 1) for beaten in found) / count,
        "first": first,
        "first_interval": interval(first, count),
        "ranks": [
            100 * sum(beaten < k for beaten in found) / count
            for k in range(1, min(RANKS, people) + 1)
        ],
    }
