"""Identification studies: the five-way test, rank-k curves, and misses against false matches."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from dfi import disguises
from dfi.detection.faces import Track
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.matching import starnet, thresholds
from dfi.matching.calibration import Calibration
from dfi.matching.matcher import Matcher
from dfi.media.portraits import Portrait, gallery_and_probes
from dfi.pipeline import Pipeline
from dfi.recognition.templates import Template
from dfi.runtime import parallel
from dfi.runtime.progress import Progress, quiet
from training.engine.data import labelling, scenes
from training.engine.evaluation.outcomes import ProbeOutcome, errors, summarise, threshold_for
from training.engine.evaluation.summaries import (
    ALL_DISGUISES,
    APPEARANCE,
    FEWEST_PEOPLE,
    METHODS,
    STAR_NET,
    STAR_NET_WITH_ROLL,
    ProbeGroup,
    StudySummary,
    ThresholdOffer,
    is_main_group,
)
from training.engine.train.recipes import TrainingError

TARGETS = (0.002, 0.005, 0.01, 0.05)  # false-match rates for which a threshold is offered
_CURVE = (0, 0.001, *TARGETS, 0.02, 0.1, 0.15, 0.2)
_ENROLLING = 0.2  # the share of the progress bar

_GroupKey = tuple[str, str]  # a background and a disguise
_ByMethod = dict[str, list[ProbeOutcome]]


@dataclass(frozen=True)
class Trial:
    """One probe. Its photo is never the one that its person is enrolled with."""

    portrait: Portrait
    disguise: str
    background: str = ""  # set when the disguise is synthetic

    @property
    def groups(self) -> list[_GroupKey]:
        """The groups whose figures this trial counts in."""
        own = (self.background, self.disguise)
        return [own, (self.background, ALL_DISGUISES)] if self.background else [own]


class StudyGallery:
    """A gallery of one photo a person, which scores a probe by every method."""

    def __init__(self, pipeline: Pipeline, calibration: Calibration) -> None:
        self.pipeline = pipeline
        self.methods = list(METHODS if pipeline.recogniser else METHODS[1:])
        self.rows: dict[str, int] = {}  # each person's place among the scores
        self._matcher: Matcher[int] = Matcher(calibration)
        self._angles_with_roll: list[Array] = []

    def describe(self, pixels: Array, *, enrolling: bool) -> Template | None:
        """Make the template of a photo's main face, if it has one."""
        faces = self.pipeline.faces(pixels)
        if not faces:
            return None
        against = Occlusion.BOTH if enrolling else self._matcher.covered
        (template,) = self.pipeline.templates([Track.of(pixels, faces[0])], against=against)
        return template

    def add(self, person: str, template: Template) -> None:
        """Enrol a person."""
        row = self.rows[person] = len(self.rows)
        self._matcher.add(row, row, template)
        self._angles_with_roll.append(starnet.angles(template.points, remove_roll=False))

    def outcomes(self, probe: Template | None, person: str) -> dict[str, ProbeOutcome]:
        """Return how one probe of this person fares by each method."""
        if probe is None:
            return dict.fromkeys(self.methods, ProbeOutcome(None))
        row = self.rows[person]
        with_roll = starnet.angles(probe.points, remove_roll=False)
        scores = {
            STAR_NET: self._matcher.scores(replace(probe, vectors=None)),
            STAR_NET_WITH_ROLL: -starnet.tau(np.array(self._angles_with_roll), with_roll),
        }
        outcomes = {method: ProbeOutcome.of(each, row) for method, each in scores.items()}
        if APPEARANCE in self.methods:
            outcomes = {APPEARANCE: self._by_appearance(probe, row), **outcomes}
        return outcomes

    def _by_appearance(self, probe: Template, row: int) -> ProbeOutcome:
        """Lower the scores by what look-alikes add to each threshold, so that one serves all."""

        def likeness(without: int | None) -> float:
            limits = self._matcher.identify(probe, 1, without).thresholds
            return limits.likeness if limits else 0

        scores, confirming = self._matcher.scores(probe), self._matcher.can_confirm(probe)
        outcome = ProbeOutcome.of(scores, row, confirming)
        return replace(
            outcome, right=outcome.right - likeness(None), stranger=outcome.stranger - likeness(row)
        )


def _default_threshold(calibration: Calibration, people: int) -> float | None:
    """Return the match threshold for a gallery of this size, or None if none was fitted."""
    if not calibration.is_fitted:
        return None
    return thresholds.for_search(replace(calibration, margin=0), people).match


def _small_gallery_allowance(calibration: Calibration, people: int) -> float:
    """Return how much the best stranger's score grows from this gallery to the smallest size.

    Galleries up to that size share one threshold, which must hold for the largest of them.
    """
    sizes = people, max(people, thresholds.SMALLEST_GALLERY)
    now, grown = (calibration.score_exceeded(thresholds.MATCH_TARGET / size) for size in sizes)
    return grown - now


def run(
    pipeline: Pipeline,
    calibration: Calibration,
    portraits: Sequence[Portrait],
    *,
    per_disguise: int = 100,
    seed: int = 0,
    progress: Progress = quiet,
) -> StudySummary:
    """Enrol each person's first plain photo, and search with their others.

    Every other photo is a probe as it is. `per_disguise` of the plain ones are probes again in each
    of the paper's disguises, on each background.
    """
    enrolled, probes = gallery_and_probes(portraits)
    gallery = StudyGallery(pipeline, calibration)
    _enrol(gallery, enrolled, progress)
    people = len(gallery.rows)
    probes = [probe for probe in probes if probe.person in gallery.rows]
    if people < FEWEST_PEOPLE or not probes:
        raise TrainingError(
            "A study needs five people with a plain photo, and a second photo of at least one."
        )
    trials = list(_trials(probes, per_disguise, seed))
    outcomes = _search(gallery, trials, seed, progress)

    default = _default_threshold(calibration, people) if APPEARANCE in gallery.methods else None
    offers, compared = [], []
    if default is not None:
        main = [group[APPEARANCE] for key, group in outcomes.items() if is_main_group(*key)]
        offers = threshold_offers(main, calibration, people, evidence=len(probes))
        compared = [default, *(offer.threshold for offer in offers)]
    groups = [_group(key, outcomes[key], people, compared) for key in sorted(outcomes, key=_order)]
    return StudySummary(people, gallery.methods, default, offers, groups)


def _enrol(gallery: StudyGallery, portraits: Sequence[Portrait], progress: Progress) -> None:
    """Add these photos to the gallery, leaving out those with no face."""

    def describe(portrait: Portrait) -> Template | None:
        return gallery.describe(portrait.read(), enrolling=True)

    total = len(portraits)
    for done, (portrait, face) in enumerate(parallel.each(describe, portraits)):
        progress(_ENROLLING * done / total, f"Gallery photo {done + 1:,} of {total:,}")
        if isinstance(face, Template):
            gallery.add(portrait.person, face)


def _trials(probes: Sequence[Portrait], per_disguise: int, seed: int) -> Iterator[Trial]:
    """Yield every probe as it is, then a draw of the plain ones for each synthetic disguise."""
    for probe in probes:
        yield Trial(probe, probe.disguise or "none")
    plain = [probe for probe in probes if not probe.disguise]
    rng = np.random.default_rng(seed)
    for disguise in disguises.PAPER:
        for index in rng.permutation(len(plain))[:per_disguise]:
            for background in scenes.BACKGROUNDS:
                yield Trial(plain[index], disguise, background)


def _search(
    gallery: StudyGallery, trials: Sequence[Trial], seed: int, progress: Progress
) -> dict[_GroupKey, _ByMethod]:
    """Run the trials, and sort their outcomes by group and method."""
    to_disguise = {trial.portrait for trial in trials if trial.background}
    sources = {sample.name: sample for sample in labelling.label_all(gallery.pipeline, to_disguise)}

    def describe(number: int) -> Template | None:
        trial = trials[number]
        if not trial.background:
            return gallery.describe(trial.portrait.read(), enrolling=False)
        source = sources.get(trial.portrait.name)
        if source is None:
            return None
        rng = np.random.default_rng([seed, number])
        scene = scenes.compose(source, trial.disguise, trial.background, rng)
        return gallery.describe(scene.read(), enrolling=False)

    outcomes: dict[_GroupKey, _ByMethod] = defaultdict(lambda: defaultdict(list))
    total = len(trials)
    for number, probe in parallel.each(describe, range(total)):
        done = _ENROLLING + (1 - _ENROLLING) * number / total
        progress(done, f"Probe {number + 1:,} of {total:,}")
        trial = trials[number]
        found = probe if isinstance(probe, Template) else None
        for method, outcome in gallery.outcomes(found, trial.portrait.person).items():
            for key in trial.groups:
                outcomes[key][method].append(outcome)
    return outcomes


def threshold_offers(
    groups: Sequence[Sequence[ProbeOutcome]], calibration: Calibration, people: int, evidence: int
) -> list[ThresholdOffer]:
    """Find for each target the threshold at which every one of these groups keeps to it.

    `evidence` photos bound a rate at three in that many. Too few may raise the threshold, but
    never lower it.
    """
    default = _default_threshold(calibration, people)
    assert default is not None
    allowance = _small_gallery_allowance(calibration, people)
    offers = []
    for target in TARGETS:
        strictest = max(threshold_for(group, target) for group in groups)
        threshold = strictest + allowance + 1e-4
        enough = evidence * target >= 3 and math.isfinite(threshold)
        if not enough:
            threshold = max(threshold, default)
        offers.append(ThresholdOffer(target, threshold, enough))
    return offers


def _group(
    key: _GroupKey,
    outcomes: Mapping[str, Sequence[ProbeOutcome]],
    people: int,
    compared: Sequence[float],
) -> ProbeGroup:
    """Compute one group's ranks by each method, and its errors by appearance."""
    background, disguise = key
    by_method = {method: summarise(each, people) for method, each in outcomes.items()}
    if APPEARANCE not in outcomes:
        return ProbeGroup(background, disguise, by_method)
    appearance = outcomes[APPEARANCE]
    trade_offs = {errors(appearance, threshold_for(appearance, rate)) for rate in _CURVE}
    return ProbeGroup(
        background,
        disguise,
        by_method,
        curve=sorted(trade_offs, key=lambda point: (point.false_matches, point.misses)),
        errors=[errors(appearance, threshold) for threshold in compared],
    )


def _order(key: _GroupKey) -> tuple[int, int, str]:
    """Sort the photos as they are first, then each background's disguises in the paper's order."""
    background, disguise = key
    backgrounds = ["", *scenes.BACKGROUNDS]
    known = ["none", *disguises.PAPER, ALL_DISGUISES]
    place = known.index(disguise) if disguise in known else 1
    return backgrounds.index(background), place, disguise
