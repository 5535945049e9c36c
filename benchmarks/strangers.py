"""How often strangers are named, when they and the gallery are of one group."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from benchmarks.galleries import Described, PairedGallery
from benchmarks.peer import PEER_THRESHOLD
from dfi import Decision
from dfi.matching import thresholds
from dfi.matching.calibration import Calibration

SMALL_GALLERY = 10


@dataclass(frozen=True)
class StrangerCounts:
    """The searches for strangers in one kind of gallery."""

    searches: int
    named: int
    peer_named: int
    review_share: float  # of the strangers whose face can be judged


def search(galleries: Sequence[PairedGallery], strangers: Sequence[Described]) -> StrangerCounts:
    """Search for each stranger in the gallery at the same place, without their own photo."""
    answers = [
        gallery.answer(stranger, as_stranger=True)
        for gallery, stranger in zip(galleries, strangers, strict=True)
    ]
    judged = [one for one, face in zip(answers, strangers, strict=True) if face.is_judgeable]
    return StrangerCounts(
        searches=len(answers),
        named=sum(bool(answer.named) for answer in answers),
        peer_named=sum(bool(answer.peer_named) for answer in answers),
        review_share=sum(one.decision == Decision.REVIEW for one in judged) / max(1, len(judged)),
    )


def in_whole(gallery: PairedGallery, strangers: Sequence[Described]) -> StrangerCounts:
    """Search for each stranger among everyone."""
    return search([gallery] * len(strangers), strangers)


def in_tens(gallery: PairedGallery, strangers: Sequence[Described]) -> StrangerCounts:
    """Search for each stranger among ten other people, drawn anew each time."""
    rng = np.random.default_rng(0)
    small = []
    for stranger in strangers:
        others = [face for face in gallery.faces if face.person != stranger.person]
        drawn = [others[row] for row in rng.permutation(len(others))[:SMALL_GALLERY]]
        small.append(PairedGallery(drawn, gallery.matcher.calibration))
    return search(small, strangers)


@dataclass(frozen=True)
class PairCounts:
    """The comparisons of every two different people of a group."""

    pairs: int
    matched: int
    peer_matched: int


def in_pairs(faces: Sequence[Described], calibration: Calibration) -> PairCounts:
    """Compare every two photos of different people, at the threshold of `compare` and `verify`."""
    everyone = PairedGallery(faces, calibration)
    persons = np.array([face.person for face in everyone.faces])
    threshold = thresholds.for_pair(calibration).match
    pairs = matched = peer_matched = 0
    for face in everyone.faces:
        assert face.template is not None
        counted = persons < face.person
        passing = everyone.matcher.scores(face.template) >= threshold
        pairs += counted.sum()
        matched += (counted & passing & everyone.matcher.can_confirm(face.template)).sum()
        peer_matched += (
            counted & (everyone.peer_vectors @ face.peer_vector >= PEER_THRESHOLD)
        ).sum()
    return PairCounts(int(pairs), int(matched), int(peer_matched))
