"""Identification studies: the paper's five-way test, rank-k curves, and misses against false
matches."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from dfi import disguises
from dfi.keypoints.occlusion import VIEWS
from dfi.keypoints.points import Array
from dfi.matching import decisions, starnet
from dfi.matching.calibration import MATCH_TARGET, SMALLEST_GALLERY, Calibration
from dfi.matching.matcher import Matcher, Template
from dfi.media.portraits import Portrait, gallery_and_probes
from dfi.pipeline import Pipeline, track_of
from dfi.recognition import quality
from dfi.runtime import parallel
from dfi.runtime.progress import Progress, quiet
from training.engine.data import labelling, scenes
from training.engine.evaluation.outcomes import Outcome, Summary, errors, summarise, threshold_for
from training.engine.train.recipes import TrainingError

METHODS = ("appearance", "star-net", "star-net with roll")
TARGETS = (0.002, 0.005, 0.01, 0.05)  # false-match rates for which a threshold is offered
_CURVE = (0, 0.001, *TARGETS, 0.02, 0.1, 0.15, 0.2)


@dataclass(frozen=True)
class Trial:
    """One probe. Its photo is never the one that its person is enrolled with."""

    portrait: Portrait
    disguise: str
    background: str = ""  # set when the disguise is synthetic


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
    enrolled, probes = gallery_and_probes(portraits)
    gallery: Matcher[int] = Matcher(calibration)
    rows: dict[str, int] = {}
    rolled = []

    def template(pixels: Array, probe: bool) -> tuple[Template, bool] | None:
        """And whether the face shows enough to be judged."""
        if not (faces := pipeline.faces(pixels)):
            return None
        face, track = faces[0], track_of(pixels, faces[0])
        doubt = decisions.why_unjudged(
            face.occlusion, quality.faults(face.points, track.aligned[0])
        )
        return pipeline.describe(
            track, gallery.views_for(face.occlusion) if probe else VIEWS
        ), not doubt

    for done, (portrait, made) in enumerate(
        parallel.each(lambda p: template(p.read(), False), enrolled)
    ):
        progress(0.2 * done / len(enrolled), f"Gallery photo {done + 1:,} of {len(enrolled):,}")
        if isinstance(made, tuple):
            rows[portrait.person] = len(gallery)
            gallery.add(len(gallery), len(gallery), made[0])
            rolled.append(starnet.angles(made[0].points, remove_roll=False))
    trials = list(_trials([probe for probe in probes if probe.person in rows], per_disguise, seed))
    if len(gallery) < 5 or not trials:
        raise TrainingError(
            "A study needs five people with a plain photo, and a second photo of at least one."
        )
    sources = {
        s.name: s
        for s in labelling.label_all(pipeline, {t.portrait for t in trials if t.background})
    }

    def attempt(number: int) -> tuple[Template, bool] | None:
        trial = trials[number]
        if not trial.background:
            return template(trial.portrait.read(), True)
        if (source := sources.get(trial.portrait.name)) is None:
            return None
        scene = scenes.compose(
            source, trial.disguise, trial.background, np.random.default_rng([seed, number])
        )
        return template(scene.read(), True)

    with_roll = np.array(rolled)
    methods = METHODS if pipeline.recogniser else METHODS[1:]
    outcomes: dict[tuple[str, str], dict[str, list[Outcome]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for number, probe in parallel.each(attempt, range(len(trials))):
        trial = trials[number]
        progress(0.2 + 0.8 * number / len(trials), f"Probe {number + 1:,} of {len(trials):,}")
        scores, sound = {}, np.zeros(len(gallery), bool)
        if isinstance(probe, tuple):
            scores = _scores(gallery, with_roll, probe[0])
            sound = gallery.can_confirm(probe[0], np.arange(len(gallery))) & probe[1]
        for method in methods:
            outcome = Outcome.of(scores.get(method), rows[trial.portrait.person], sound)
            for disguise in (trial.disguise, "all ten") if trial.background else (trial.disguise,):
                outcomes[trial.background, disguise][method].append(outcome)
    thresholds, offers = [], []
    if pipeline.recogniser and calibration.tails is not None:
        default = calibration.threshold(MATCH_TARGET, len(gallery))
        main = [each["appearance"] for key, each in outcomes.items() if is_main(*key)]
        offers = _offers(main, calibration, len(gallery), sum(not t.background for t in trials))
        thresholds = [default, *(offer["threshold"] for offer in offers)]
    return {
        "people": len(gallery),
        "methods": list(methods),
        "default_threshold": thresholds[0] if thresholds else None,
        "offers": offers,
        "groups": [
            {"background": key[0], "disguise": key[1]}
            | {method: summarise(each, len(gallery)) for method, each in outcomes[key].items()}
            | (_trade_off(outcomes[key]["appearance"], thresholds) if pipeline.recogniser else {})
            for key in sorted(outcomes, key=lambda key: _order(*key))
        ],
    }


def is_main(background: str, disguise: str) -> bool:
    """The photos as they are, and the synthetic disguises taken together."""
    return not background or disguise == "all ten"


def _order(background: str, disguise: str) -> tuple[int, int, str]:
    names = ["none", *disguises.PAPER, "all ten"]
    return (
        ("", *scenes.BACKGROUNDS).index(background),
        names.index(disguise) if disguise in names else 1,
        disguise,
    )


def _scores(gallery: Matcher[int], rolled: Array, probe: Template) -> dict[str, Array]:
    return {
        "appearance": gallery.scores(probe),
        "star-net": gallery.scores(Template(probe.points, probe.occlusion)),
        "star-net with roll": -starnet.tau(rolled, starnet.angles(probe.points, remove_roll=False)),
    }


def _offers(
    main: Sequence[Sequence[Outcome]], calibration: Calibration, people: int, evidence: int
) -> list[Summary]:
    """For each target, the threshold at which every one of these groups keeps to it.

    `evidence` photos bound a rate at three in that many. Too few may raise the threshold, but
    never lower it.
    """
    assert calibration.tails is not None
    # Galleries up to the smallest share one threshold, which must hold for the largest of them.
    growth = float(calibration.tails[0, 0, 1]) * math.log10(max(1, SMALLEST_GALLERY / people))
    offers = []
    for target in TARGETS:
        threshold = max(threshold_for(group, target) for group in main) + growth + 1e-4
        if not (enough := evidence * target >= 3 and math.isfinite(threshold)):
            threshold = max(threshold, calibration.threshold(MATCH_TARGET, people))
        offers.append({"target": target, "threshold": threshold, "enough": enough})
    return offers


def _trade_off(outcomes: Sequence[Outcome], thresholds: Sequence[float]) -> Summary:
    return {
        "curve": sorted({errors(outcomes, threshold_for(outcomes, rate))[::-1] for rate in _CURVE}),
        "errors": [errors(outcomes, threshold) for threshold in thresholds],
    }
