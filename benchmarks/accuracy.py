"""Identification and keypoint accuracy beside the peer, by the protocols in docs/accuracy.md.

python -m benchmarks.accuracy DATA [--only london mfr2 cmu lfw keypoints]
"""

import csv
from argparse import ArgumentParser
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from benchmarks.inputs import zoo_models
from benchmarks.peer import Peer
from dfi import disguises
from dfi.errors import ImageError
from dfi.keypoints.model import KeypointModel
from dfi.keypoints.occlusion import VIEWS, Occlusion
from dfi.keypoints.points import Array
from dfi.matching import calibration, decisions
from dfi.matching.decisions import Decision
from dfi.matching.matcher import Candidate, Matcher, Template
from dfi.media import images
from dfi.media.portraits import Portrait, gallery_and_probes
from dfi.pipeline import Pipeline, track_of
from dfi.recognition import quality
from dfi.runtime import hub, parallel
from training.engine.data.formats import folder, portraits
from training.engine.data.samples import Sample
from training.engine.evaluation import keypoints
from training.engine.evaluation.outcomes import (
    ProbeOutcome,
    errors,
    share,
    summarise,
    threshold_for,
)
from training.engine.reporting import tables
from training.engine.reporting.tables import Cell, ResultTable

PARTS = ("keypoints", "london", "mfr2", "cmu", "lfw")
SIZES = (10, 300, 1400)


@dataclass(frozen=True)
class Seen:
    """A photo's main face, to us and to the peer."""

    person: str
    ours: Template | None
    faults: list[str]
    peer: Array


class Enrolled:
    def __init__(self, seen: Sequence[Seen], fitted: calibration.Calibration) -> None:
        self.seen = [one for one in seen if one.ours]
        self.rows = {one.person: row for row, one in enumerate(self.seen)}
        self.peer = np.array([one.peer for one in self.seen])
        self.gallery: Matcher[int] = Matcher(fitted)
        for row, one in enumerate(self.seen):
            assert one.ours
            self.gallery.add(row, row, one.ours)

    def outcomes(self, probes: Sequence[Seen], method: str = "appearance") -> list[ProbeOutcome]:
        def scores(probe: Seen) -> Array | None:
            if method == "peer":
                return self.peer @ probe.peer if probe.peer.any() else None
            if probe.ours is None:
                return None
            return self.gallery.scores(
                probe.ours if method == "appearance" else replace(probe.ours, vectors=None)
            )

        return [
            ProbeOutcome.of(scores(p), self.rows[p.person])
            if p.person in self.rows
            else ProbeOutcome(None)
            for p in probes
        ]

    def decide(self, probe: Seen, rows: Array) -> tuple[Decision, str]:
        """The default decision and the best person, were only these rows enrolled."""
        if probe.ours is None:
            return Decision.NO_MATCH, ""
        scores = self.gallery.scores(probe.ours)[rows]
        best = np.argsort(-scores)[:2]
        sound = np.where(self.gallery.can_confirm(probe.ours, rows), scores, -np.inf)
        made = decisions.decide(
            [Candidate(n, n, scores[n], 0, sound[n]) for n in best],
            self.gallery.calibration,
            len(rows),
            probe.ours.occlusion,
            probe.faults,
        )
        return made[0], self.seen[rows[best[0]]].person


def misses(outcomes: Sequence[ProbeOutcome]) -> int:
    return sum(outcome.beaten_by != 0 for outcome in outcomes)


class Benchmark:
    def __init__(self, data: Path, models: hub.Models, per_disguise: int) -> None:
        keypoint_model = KeypointModel()
        keypoint_model.compile()
        self.data, self.per_disguise = data, per_disguise
        self.pipeline, self.peer = Pipeline(keypoint_model, models), Peer(models)
        self.calibration = calibration.read(calibration.SHIPPED)

    def see(self, photos: Sequence[Portrait], *, enrolling: bool = False) -> list[Seen]:
        def look(photo: Portrait) -> Seen:
            pixels = photo.read()
            seen = Seen(photo.person, None, [], self.peer.main_vector(pixels))
            if not (faces := self.pipeline.faces(pixels)):
                return seen
            track = track_of(pixels, faces[0])
            views = (
                VIEWS
                if enrolling
                else sorted(
                    {Occlusion.NONE, *(track.face.occlusion | c for c in self._enrolled_covers)}
                )
            )
            return replace(
                seen,
                ours=self.pipeline.describe(track, views),
                faults=quality.faults(track.face.points, track.aligned[0]),
            )

        found = [
            seen for _, seen in parallel.each(look, photos) if not isinstance(seen, ImageError)
        ]
        if enrolling:
            self._enrolled_covers |= {seen.ours.occlusion for seen in found if seen.ours}
        return found

    _enrolled_covers: frozenset[Occlusion] = frozenset()

    def listed(self, name: str, role: str) -> list[Portrait]:
        with (self.data / name / "labels.csv").open() as file:
            return [
                Portrait(
                    row["path"],
                    partial(images.read, self.data / name / row["path"]),
                    f"{name}/{row['person']}",
                    row["disguise"],
                )
                for row in csv.DictReader(file)
                if row["role"] == role
            ]

    @cached_property
    def distractors(self) -> list[Seen]:
        return self.see(self.listed("lfw", "gallery"), enrolling=True)

    def keypoints(self) -> Iterator[ResultTable]:
        sets = {
            name: folder.samples(self.data / "300w" / name)[0] for name in ("common", "challenging")
        }

        def worn(number: int, sample: Sample) -> Sample:
            disguise = disguises.PAPER[number % len(disguises.PAPER)]
            return replace(
                sample, read=_wearing(sample.read, sample.points, disguise, number, sample.jaw)
            )

        sets["common, the ten synthetic disguises in turn"] = [
            worn(*pair) for pair in enumerate(sets["common"])
        ]
        figures = {
            name: keypoints.evaluate(self.pipeline.faces, samples) for name, samples in sets.items()
        }
        yield tables.figures_table("keypoints", "Keypoints", "300-W", figures)

    def london(self) -> Iterator[ResultTable]:
        gallery, probes = gallery_and_probes(portraits.read(self.data / "london"))
        enrolled, seen = (
            Enrolled(self.see(gallery, enrolling=True), self.calibration),
            self.see(probes),
        )
        rows: list[list[Cell]] = []
        for method in ("appearance", "star-net", "peer"):
            figures = summarise(enrolled.outcomes(seen, method), len(enrolled.seen))
            rows.append([method, figures.first, figures.five_way])
        yield ResultTable(
            "london",
            "London, smiling against neutral",
            ["Method", f"First, of {len(seen)}", "Five-way (%)"],
            rows,
        )

    def real(self, name: str, cover: Occlusion) -> Iterator[ResultTable]:
        own = self.see(self.listed(name, "gallery"), enrolling=True)
        enrolled, probes = (
            Enrolled(own + self.distractors, self.calibration),
            self.listed(name, "probe"),
        )
        worn, plain = (
            self.see([p for p in probes if (p.disguise == "none") == bare])
            for bare in (False, True)
        )
        yield self._beside_the_peer(f"{name.upper()}, real disguises", enrolled, {name: worn})
        yield self._decisions(
            f"{name.upper()}, decisions", enrolled, {name: worn}, np.arange(len(enrolled.seen))
        )
        yield self._enrolled_in_disguise(name, [p for p in probes if p.disguise != "none"])
        rows: list[list[Cell]] = [
            [
                label,
                len(seen),
                share(
                    sum(bool(one.ours and one.ours.occlusion == right) for one in seen), len(seen)
                ),
            ]
            for label, seen, right in (("disguised", worn, cover), ("plain", plain, Occlusion.NONE))
        ]
        yield ResultTable(
            "cover", f"{name.upper()}, what is covered", ["Photos", "Count", "Told rightly"], rows
        )

    def _enrolled_in_disguise(self, name: str, photos: list[Portrait]) -> ResultTable:
        """Each disguised photo searches among one disguised photo of each other person."""
        seen, rng = self.see(photos, enrolling=True), np.random.default_rng(0)
        enrolled = Enrolled(seen, self.calibration)
        persons = np.array([one.person for one in enrolled.seen])
        named = 0
        for probe in seen:
            others = sorted(set(persons) - {probe.person})
            rows = np.array([rng.choice(np.flatnonzero(persons == other)) for other in others])
            named += enrolled.decide(probe, rows)[0] == Decision.MATCH
        title = f"{name.upper()}, enrolled in disguise"
        return ResultTable(
            "worn", title, ["Probes", "Count", "Strangers named"], [[name, len(seen), named]]
        )

    def mfr2(self) -> Iterator[ResultTable]:
        return self.real("mfr2", Occlusion.LOWER)

    def cmu(self) -> Iterator[ResultTable]:
        return self.real("cmu", Occlusion.EYES)

    def lfw(self) -> Iterator[ResultTable]:
        enrolled = Enrolled(self.distractors, self.calibration)
        second = {photo.person for photo in portraits.halves(self.listed("lfw", "gallery"))[1]}
        photos = [photo for photo in self.listed("lfw", "probe") if photo.person in second]
        groups = {"plain": self.see(photos)}
        known = [
            (photo, seen.ours.points)
            for photo, seen in zip(photos, groups["plain"], strict=True)
            if seen.ours
        ]
        rng = np.random.default_rng(0)
        for disguise in disguises.ALL:
            chosen = [
                (known[n], int(rng.integers(2**31)))
                for n in rng.permutation(len(known))[: self.per_disguise]
            ]
            groups[disguise] = self.see(
                [
                    replace(p, read=_wearing(p.read, points, disguise, seed))
                    for (p, points), seed in chosen
                ]
            )
        groups["all disguises"] = [seen for disguise in disguises.ALL for seen in groups[disguise]]
        yield self._beside_the_peer(
            "LFW's second half, plain and in synthetic disguises", enrolled, groups
        )
        unseen = np.array([row for person, row in enrolled.rows.items() if person in second])
        yield self._decisions(
            "LFW, decisions",
            enrolled,
            {name: groups[name] for name in ("plain", "all disguises")},
            unseen,
        )

    def _beside_the_peer(
        self, title: str, enrolled: Enrolled, groups: dict[str, list[Seen]]
    ) -> ResultTable:
        rows: list[list[Cell]] = []
        for name, probes in groups.items():
            both = [enrolled.outcomes(probes, method) for method in ("appearance", "peer")]
            missed = [errors(outcomes, threshold_for(outcomes, 0.05))[0] for outcomes in both]
            named = [share(len(probes) - count, len(probes)) for count in missed]
            rows.append([name, len(probes), *map(misses, both), *named])
        header = ["Probes", "Count", "Misses", "Peer's misses", "TPIR at 5% FPIR", "Peer's TPIR"]
        return ResultTable("misses", title, header, rows, f"Among {len(enrolled.seen):,} people.")

    def _decisions(
        self, title: str, enrolled: Enrolled, groups: dict[str, list[Seen]], pool: Array
    ) -> ResultTable:
        """The right person among everyone; strangers against a random gallery of each size."""
        rng, everyone = np.random.default_rng(0), np.arange(len(enrolled.seen))
        rows: list[list[Cell]] = []
        for name, probes in groups.items():
            made = [enrolled.decide(probe, everyone) for probe in probes]
            right = sum(
                pair == (Decision.MATCH, probe.person)
                for pair, probe in zip(made, probes, strict=True)
            )
            matches, reviews = (
                sum(decision == kind for decision, _ in made)
                for kind in (Decision.MATCH, Decision.REVIEW)
            )
            others = [pool[pool != enrolled.rows.get(probe.person, -1)] for probe in probes]
            strangers = [
                sum(
                    enrolled.decide(p, rng.permutation(rest)[:size])[0] == Decision.MATCH
                    for p, rest in zip(probes, others, strict=True)
                )
                for size in SIZES
            ]
            rows.append(
                [
                    name,
                    len(probes),
                    share(right, len(probes)),
                    matches - right,
                    100 * reviews / len(probes),
                    *strangers,
                ]
            )
        header = [
            "Probes",
            "Count",
            "Right match",
            "Wrong match",
            "Review (%)",
            *(f"Strangers named, of {n:,}" for n in SIZES),
        ]
        return ResultTable("decisions", title, header, rows)


def _wearing(
    read: Callable[[], Array], points: Array, disguise: str, seed: int, jaw: Array | None = None
) -> Callable[[], Array]:
    return lambda: disguises.wear(read(), points, disguise, np.random.default_rng(seed), jaw)[0]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument(
        "--per-disguise", type=int, default=100, help="LFW probes in each synthetic disguise"
    )
    options = parser.parse_args()
    models = zoo_models()
    benchmark = Benchmark(options.data, models, options.per_disguise)
    for part in options.only:
        for table in getattr(benchmark, part)():
            print(table.markdown(), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
