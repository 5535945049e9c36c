"""The exact search over enrolled templates."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Generic

import numpy as np

from dfi.keypoints.occlusion import OCCLUSIONS, Occlusion
from dfi.keypoints.points import Array
from dfi.matching import decisions, starnet, thresholds
from dfi.matching.calibration import Calibration, allowance
from dfi.matching.decisions import Candidate, Decision, Judgement, Key
from dfi.matching.table import TemplateTable, columns_of, crowding_column, vector_column
from dfi.recognition.templates import Template

_Probe = Mapping[str, Array]  # a probe's own row of the table's columns
_Rows = Array | slice  # some of the table's rows, or `_ALL`
_ALL = slice(None)


class Matcher(Generic[Key]):
    """Scores a probe against every enrolled photo, ranks the subjects and decides.

    Threads may share one.
    """

    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self.table: TemplateTable[Key] = TemplateTable()
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self.table)

    def __contains__(self, subject: Key) -> bool:
        return len(self.table.rows_of(subject)) > 0

    def add(self, subject: Key, photo: Key, template: Template) -> None:
        """Enrol one photo."""
        self.extend([(subject, photo, template)])

    def extend(self, photos: Sequence[tuple[Key, Key, Template]]) -> None:
        """Enrol many photos, each with its subject. This is ten times as fast as one by one."""
        if photos:
            with self._lock:
                self.table.extend(photos, self.calibration)

    def remove(self, subject: Key) -> None:
        """Forget a subject's photos."""
        with self._lock:
            self.table.remove(subject)

    @property
    def covered(self) -> Occlusion:
        """Return all that is covered in any enrolled photo."""
        with self._lock:
            return Occlusion(int(np.bitwise_or.reduce(self.table["occlusion"])) if self else 0)

    def identify(self, probe: Template, top: int, without: Key | None = None) -> Judgement[Key]:
        """Search for a face among everyone, or as if the subject `without` were not enrolled."""
        with self._lock:
            return self._identify(probe, top, without)

    def verify(self, probe: Template, subject: Key) -> Judgement[Key]:
        """Check a face against one subject's photos alone."""
        with self._lock:
            return self._verify(probe, subject)

    def _identify(self, probe: Template, top: int, without: Key | None) -> Judgement[Key]:
        left_out = self.table.rows_of(without) if without is not None else np.zeros(0, int)
        photos = len(self) - len(left_out)
        if not photos:
            return Judgement(*decisions.decide(probe, [], None), candidates=[])

        own = self._as_row(probe, _ALL)
        scores = self._scores(own, _ALL)
        scores[left_out] = -np.inf
        rows = self._best_rows(scores, max(top, thresholds.NEIGHBOURS + 1), photos)
        candidates = []
        for row in rows[: max(top, 2)]:
            subject, _ = self.table.keys[row]
            theirs = self.table.rows_of(subject)
            candidates.append(self._candidate(own, row, theirs, scores[theirs]))
        if probe.vectors is None or not self.calibration.is_fitted:
            return Judgement(*decisions.decide(probe, candidates, None), candidates[:top])

        neighbours = rows[1 : thresholds.NEIGHBOURS + 1]
        plain = vector_column(Occlusion.NONE)
        likeness = thresholds.likeness(
            self.calibration, photos, scores[neighbours], self.table[plain][neighbours], own[plain]
        )
        limits = thresholds.for_search(self.calibration, photos, likeness)
        decision, reason = decisions.decide(probe, candidates, limits)
        lost = float(self._allowances(own, rows[0], Occlusion.NONE))
        return Judgement(decision, reason, candidates[:top], limits, likeness + lost)

    def _verify(self, probe: Template, subject: Key) -> Judgement[Key]:
        rows = self.table.rows_of(subject)
        if not len(rows):
            return Judgement(Decision.NO_MATCH, "This subject has no enrolled photo.", [])

        own = self._as_row(probe, rows)
        scores = self._scores(own, rows)
        candidates = [self._candidate(own, rows[scores.argmax()], rows, scores)]
        calibrated = probe.vectors is not None and self.calibration.is_fitted
        limits = thresholds.for_pair(self.calibration) if calibrated else None
        decision, reason = decisions.decide(probe, candidates, limits)
        if decision == Decision.NO_MATCH and not self.table["judgeable"][rows].any():
            decision, reason = Decision.REVIEW, "No enrolled photo shows enough to be judged."
        return Judgement(decision, reason, candidates, limits)

    def scores(self, probe: Template) -> Array:
        """Score a probe against each photo, in the order of adding while none is removed.

        Without vectors the score is minus tau.
        """
        return self._scores(self._as_row(probe, _ALL), _ALL)

    def can_confirm(self, probe: Template) -> Array:
        """Flag the photos that could give this probe a match."""
        return self._can_confirm(self._as_row(probe, _ALL), _ALL)

    def _occlusions(self, rows: _Rows) -> list[Occlusion]:
        """List the occlusions that these photos have, with the plain one first."""
        theirs = self.table["occlusion"][rows].tobytes()  # a byte each, and quick to look through
        return [one for one in OCCLUSIONS if one.value in theirs]

    def _as_row(self, probe: Template, rows: _Rows) -> _Probe:
        """Work out a probe's columns in the plain view, and in those that these photos call for."""
        views = {Occlusion.NONE, *(probe.occlusion | one for one in self._occlusions(rows))}
        columns = columns_of([probe], self.calibration, views)
        return {name: column[0] for name, column in columns.items()}

    def _scores(self, probe: _Probe, rows: _Rows) -> Array:
        if vector_column(Occlusion.NONE) not in probe:
            return -starnet.tau(self.table["angles"][rows], probe["angles"])
        own = Occlusion(int(probe["occlusion"]))
        occlusions = self.table["occlusion"][rows]
        scores = np.empty(len(occlusions), np.float32)
        for enrolled in self._occlusions(rows):
            # Plain photos come first and are the bulk: scoring every row beats copying theirs.
            places = np.flatnonzero(occlusions == enrolled.value) if enrolled else _ALL
            chosen = places if isinstance(rows, slice) else rows[places]
            view = own | enrolled
            cosines = self.table[vector_column(view)][chosen] @ probe[vector_column(view)]
            allowed = cosines - self._allowances(probe, chosen, view)
            scores[places] = self.calibration.on_plain_scale(allowed, own, enrolled)
        return scores

    def _allowances(self, probe: _Probe, rows: _Rows | int, view: Occlusion) -> Array:
        crowding = crowding_column(view)
        return allowance(
            probe[crowding], self.table[crowding][rows], probe["flaw"], self.table["flaw"][rows]
        )

    def _can_confirm(self, probe: _Probe, rows: _Rows) -> Array:
        """Both faces must be judgeable, and neither both small nor both with covered eyes."""
        both_judgeable = self.table["judgeable"][rows] & probe["judgeable"]
        both_small = self.table["small"][rows] & probe["small"]
        covered_in_both = self.table["occlusion"][rows] & probe["occlusion"]
        return np.asarray(both_judgeable & ~both_small & (covered_in_both & Occlusion.EYES == 0))

    def _best_rows(self, scores: Array, subjects: int, photos: int) -> list[int]:
        """Return the best photo of each of the best subjects, looking at the best `photos` only."""
        best: dict[Key, int] = {}
        considered = 0
        while len(best) < subjects and considered < photos:
            considered = min(photos, 4 * max(considered, subjects))
            rows = np.argpartition(-scores, considered - 1)[:considered]
            best = {}
            for row in rows[np.argsort(-scores[rows], kind="stable")]:
                subject, _ = self.table.keys[row]
                best.setdefault(subject, int(row))
        return list(best.values())[:subjects]

    def _candidate(self, probe: _Probe, best: int, rows: Array, scores: Array) -> Candidate[Key]:
        """Make a subject's candidate from their best row, all their rows and those rows' scores."""
        subject, photo = self.table.keys[best]
        confirming = scores.max(where=self._can_confirm(probe, rows), initial=-np.inf)
        tau = starnet.tau(self.table["angles"][best], probe["angles"])
        return Candidate(subject, photo, float(scores.max()), float(tau), float(confirming))


def compare(calibration: Calibration, first: Template, second: Template) -> Judgement[int]:
    """Judge whether two faces are one person. The decision is the same in either order."""
    alone: Matcher[int] = Matcher(calibration)
    alone.add(0, 0, first)
    judgement = alone.verify(second, 0)
    if judgement.thresholds is None:
        return judgement
    for template, name in ((first, "The first face"), (second, "The second face")):
        if reason := decisions.why_unjudged(template, name):
            return replace(judgement, decision=Decision.REVIEW, reason=reason)
    return judgement
