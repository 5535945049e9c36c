"""Photos described by DFI and by the peer, and galleries of them that both can search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.peer import PEER_THRESHOLD, Peer
from dfi import Decision, Pipeline
from dfi.detection.faces import Track
from dfi.errors import ImageError
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.matching import decisions
from dfi.matching.calibration import Calibration
from dfi.matching.matcher import Matcher
from dfi.media.portraits import Portrait
from dfi.recognition.templates import Template
from dfi.runtime import parallel
from training.engine.evaluation.outcomes import ProbeOutcome


@dataclass(frozen=True)
class Described:
    """A photo's main face, as DFI and as the peer see it."""

    person: str
    template: Template | None
    peer_vector: Array  # zero if the peer finds no face

    @property
    def is_judgeable(self) -> bool:
        """Tell whether a face was found that shows enough to be given a match."""
        return self.template is not None and not decisions.why_unjudged(self.template)


class Describer:
    """Describes photos, each one once."""

    def __init__(self, pipeline: Pipeline, peer: Peer) -> None:
        self.pipeline = pipeline
        self._peer = peer
        self._known: dict[tuple[str, Occlusion], Described] = {}

    def __call__(
        self, photos: Sequence[Portrait], against: Occlusion = Occlusion.BOTH
    ) -> list[Described]:
        """Describe photos as for enrolment, or as probes `against` a gallery's occlusions."""
        new = [photo for photo in photos if (photo.name, against) not in self._known]
        for photo, described in parallel.each(lambda one: self._describe(one, against), new):
            if isinstance(described, ImageError):
                raise described
            self._known[photo.name, against] = described
        return [self._known[photo.name, against] for photo in photos]

    def _describe(self, photo: Portrait, against: Occlusion) -> Described:
        pixels = photo.read()
        tracks = [Track.of(pixels, face) for face in self.pipeline.faces(pixels)[:1]]
        templates = self.pipeline.templates(tracks, against=against)
        return Described(photo.person, next(iter(templates), None), self._peer.main_vector(pixels))


@dataclass(frozen=True)
class Answer:
    """What DFI and the peer make of one probe. A name is empty unless it is given as a match."""

    decision: Decision
    named: str
    peer_named: str


class PairedGallery:
    """One photo of each person, enrolled in DFI and in the peer."""

    def __init__(self, faces: Sequence[Described], calibration: Calibration) -> None:
        self.faces = [face for face in faces if face.template]
        self.rows = {face.person: row for row, face in enumerate(self.faces)}
        self.peer_vectors = np.array([face.peer_vector for face in self.faces])
        self.matcher: Matcher[str] = Matcher(calibration)
        self.matcher.extend([(one.person, "", one.template) for one in faces if one.template])

    def answer(self, probe: Described, *, as_stranger: bool = False) -> Answer:
        """Search under default settings. `as_stranger` takes the probe's own person out first."""
        peer_scores = self.peer_vectors @ probe.peer_vector
        if as_stranger and probe.person in self.rows:
            peer_scores[self.rows[probe.person]] = -1
        peer_best = self.faces[peer_scores.argmax()].person
        peer_named = peer_best if peer_scores.max() >= PEER_THRESHOLD else ""
        if probe.template is None:
            return Answer(Decision.NO_MATCH, "", peer_named)
        judgement = self.matcher.identify(probe.template, 1, probe.person if as_stranger else None)
        named = judgement.candidates[0].subject if judgement.decision == Decision.MATCH else ""
        return Answer(judgement.decision, named, peer_named)

    def outcomes(self, probes: Sequence[Described], method: str) -> list[ProbeOutcome]:
        """Rank each probe's own person by `appearance`, `star-net` or `peer`."""
        return [
            ProbeOutcome.of(self._scores(probe, method), self.rows[probe.person])
            if probe.person in self.rows
            else ProbeOutcome(None)
            for probe in probes
        ]

    def _scores(self, probe: Described, method: str) -> Array | None:
        if method == "peer":
            return self.peer_vectors @ probe.peer_vector if probe.peer_vector.any() else None
        if probe.template is None:
            return None
        if method == "star-net":
            return self.matcher.scores(replace(probe.template, vectors=None))
        return self.matcher.scores(probe.template)
