"""Enrolled templates in memory, and the exact search over them."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np

from dfi.keypoints.occlusion import VIEWS, Occlusion
from dfi.keypoints.points import Array
from dfi.matching import starnet
from dfi.matching.calibration import Calibration
from dfi.recognition import quality

Key = TypeVar("Key", bound=Hashable)


@dataclass(frozen=True)
class Template:
    """All that matching knows of a face."""

    points: Array
    occlusion: Occlusion
    vectors: Array | None = None  # (view, D); a probe's unneeded views are zero


@dataclass(frozen=True)
class Candidate(Generic[Key]):
    subject: Key
    photo: Key
    score: float
    tau: float
    confirming: float  # the score by those of the subject's photos that can confirm this probe


def _doubled(array: Array) -> Array:
    larger = np.zeros((2 * len(array), *array.shape[1:]), array.dtype)  # untouched pages are free
    larger[: len(array)] = array
    return larger


class Matcher(Generic[Key]):
    """Subjects come and go one at a time, at a cost that does not grow with the gallery."""

    def __init__(self, calibration: Calibration) -> None:
        self.calibration = calibration
        self._keys: list[tuple[Key, Key]] = []  # each row's subject and photo
        self._rows: dict[Key, set[int]] = defaultdict(set)
        self._angles = np.zeros((16, len(starnet.RAYS)), np.float32)
        self._covers = np.zeros(16, np.int8)
        self._small = np.zeros(16, bool)
        self._vectors: list[Array] = []  # for each view, once their length is known

    def __len__(self) -> int:
        return len(self._keys)

    def __contains__(self, subject: Key) -> bool:
        return subject in self._rows

    def _arrays(self) -> list[Array]:
        return [self._angles, self._covers, self._small, *self._vectors]

    def add(self, subject: Key, photo: Key, template: Template) -> None:
        self.extend([(subject, photo, template)])

    def extend(self, photos: Sequence[tuple[Key, Key, Template]]) -> None:
        """Each with its subject. Many at once is ten times as fast."""
        while len(self) + len(photos) > len(self._covers):
            self._angles, self._covers, self._small, *self._vectors = map(_doubled, self._arrays())
        templates, start = [template for *_, template in photos], len(self)
        rows, covers = (
            start + np.arange(len(photos)),
            np.array([one.occlusion for one in templates]),
        )
        points = np.array([one.points for one in templates])
        self._angles[rows], self._small[rows] = starnet.angles(points), quality.is_small(points)
        self._covers[rows] = covers
        for cover in VIEWS:
            places = [
                n for n in np.flatnonzero(covers == cover) if templates[n].vectors is not None
            ]
            if places:
                self._project(rows[places], np.array([templates[n].vectors for n in places]), cover)
        for row, (subject, photo, _) in enumerate(photos, start):
            self._rows[subject].add(row)
            self._keys.append((subject, photo))

    def _project(self, rows: Array, vectors: Array, cover: Occlusion) -> None:
        shape = len(self._covers), vectors.shape[-1]
        self._vectors = self._vectors or [np.zeros(shape, np.float32) for _ in VIEWS]
        for view, held in zip(VIEWS, self._vectors, strict=True):
            held[rows] = self.calibration.project(vectors, cover, view)

    def remove(self, subject: Key) -> None:
        """Move the last rows into the subject's, and wipe them."""
        for row in sorted(self._rows.pop(subject, ()), reverse=True):
            last, moved = len(self) - 1, self._keys.pop()
            for array in self._arrays():
                array[row] = array[last]
                array[last] = 0
            if row != last:
                self._keys[row] = moved
                self._rows[moved[0]] ^= {row, last}

    def _enrolled_covers(self) -> list[Occlusion]:
        counts = np.bincount(self._covers[: len(self)], minlength=len(VIEWS))
        return [cover for cover, count in zip(VIEWS, counts, strict=True) if count]

    def views_for(self, cover: Occlusion) -> list[Occlusion]:
        """A pair is compared with whatever is covered in either photo painted out of both."""
        return sorted({Occlusion.NONE, *(cover | other for other in self._enrolled_covers())})

    def scores(self, probe: Template) -> Array:
        """The probe against each photo, in the order of adding while none is removed."""
        if probe.vectors is None:
            return -starnet.tau(self._angles[: len(self)], starnet.angles(probe.points))
        scores = np.empty(len(self), np.float32)
        for cover in self._enrolled_covers():
            view = probe.occlusion | cover
            # Plain photos come first and are the bulk: scoring every row beats copying theirs.
            rows = np.flatnonzero(self._covers[: len(self)] == cover) if cover else slice(len(self))
            wanted = self.calibration.project(probe.vectors, probe.occlusion, view)
            cosines = self._vectors[view][rows] @ wanted.astype(np.float32)
            scores[rows] = self.calibration.score(cosines, probe.occlusion, cover)
        return scores

    def can_confirm(self, probe: Template, rows: Array) -> Array:
        """Strangers look alike when both are small, or both wear real sunglasses."""
        both_small = self._small[rows] & quality.is_small(probe.points)
        both_eyes = self._covers[rows] & int(probe.occlusion & Occlusion.EYES)
        return np.asarray(~both_small & (both_eyes == 0))

    def rank(self, probe: Template, top: int) -> list[Candidate[Key]]:
        """The best subjects, each by their best photo. Without vectors the score is -tau."""
        scores, angles = self.scores(probe), starnet.angles(probe.points)
        best: dict[Key, int] = {}
        considered = 0
        while len(best) < top and considered < len(self):
            considered = min(len(self), 8 * max(considered, top))
            rows = np.argpartition(-scores, considered - 1)[:considered]
            best = {}
            for row in rows[np.argsort(-scores[rows], kind="stable")]:
                best.setdefault(self._keys[row][0], row)

        def candidate(row: int) -> Candidate[Key]:
            own = np.fromiter(self._rows[self._keys[row][0]], int)
            confirming = scores[own].max(where=self.can_confirm(probe, own), initial=-np.inf)
            tau = starnet.tau(self._angles[row], angles)
            return Candidate(*self._keys[row], float(scores[row]), float(tau), float(confirming))

        return [candidate(row) for row in list(best.values())[:top]]
