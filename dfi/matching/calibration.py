"""From a recogniser's vectors to scores, and from scores to how often strangers reach them."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import NormalDist

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from dfi.errors import ModelError
from dfi.keypoints import cards
from dfi.keypoints.occlusion import OCCLUSIONS, Occlusion
from dfi.keypoints.points import Array
from dfi.recognition import quality
from dfi.recognition.specs import RecogniserSpec
from dfi.recognition.templates import EYES_PAINTED, WHOLE, Template, unit

FORMAT = 2
SHIPPED = Path(__file__).parents[1] / "weights" / "calibration.safetensors"
# Earlier shipped keypoint models that were checked to agree with the shipped one. A calibration
# for any of them holds for all, so a site goes on matching through an upgrade.
_EARLIER_MODELS = {
    "06507c0b06023930201b50de99c134dff5df0228bf057671d20ea3208853cd5b",
    "cc1acd15addeb3d003e58bed9e6766a2eaebab54c7e4504c925ae30c57bee702",
}
_FACTS = ("keypoints", "recogniser", "people", "caution")
_ARRAYS = ("means", "projections", "crowding", "norms", "tails")


def deviations(rate: float) -> float:
    """Return how many standard deviations a normal variable exceeds at this rate."""
    return -NormalDist().inv_cdf(rate)


@dataclass(frozen=True)
class Calibration:
    """Statistics of many faces, as one keypoint model and one recogniser describe them.

    It holds no face and no template. An empty one confirms nobody. A pair of faces is compared in
    a *view*: all that is covered in either of them.
    """

    keypoints: str = ""
    recogniser: str = ""
    means: Array | None = None  # (view, the face's own occlusion, D)
    projections: Array | None = None  # (view, D, D), which whiten
    crowding: Array | None = None  # (view, D + 1): weights on a whitened vector, then an offset
    norms: Array | None = None  # (occlusion,): the usual length of a raw vector
    # (occlusion, occlusion, 2): the mean and the deviation of the normal curve that strangers'
    # highest scores follow.
    tails: Array | None = None
    people: int = 0  # on how many it was fitted; 0 if its file does not say
    caution: float = 0  # added to the match threshold, where those were few
    margin: float = 0  # a site's own addition to the match threshold; no file holds it

    @property
    def is_fitted(self) -> bool:
        """Tell whether this calibration has thresholds, and so can confirm anybody."""
        return self.tails is not None

    def project(self, vectors: Array, occlusion: Array | Occlusion, view: Occlusion) -> Array:
        """Return the whitened unit vectors (..., D) in one view, of templates' (..., 2, D)."""
        seen = in_view(vectors, view)
        if self.means is not None and self.projections is not None:
            mean = self.means[int(view)][np.asarray(occlusion, int)]
            seen = (seen - mean) @ self.projections[int(view)]
        return unit(seen).astype(np.float32)

    def crowding_of(self, projected: Array, view: Occlusion) -> Array:
        """Estimate by how much the nearest strangers score higher for these faces than for most."""
        if self.crowding is None:
            return np.zeros(projected.shape[:-1], np.float32)
        weights, offset = self.crowding[int(view), :-1], self.crowding[int(view), -1]
        return np.asarray((projected @ weights + offset).clip(0))

    def flaws_of(self, templates: Sequence[Template]) -> Array:
        """Measure how poor each of these faces is; see `quality.flaw`."""
        norms = np.array([template.norm for template in templates])
        relative_norms = np.ones(len(templates))
        if self.norms is not None:
            usual = self.norms[[int(template.occlusion) for template in templates]]
            np.divide(norms, usual, out=relative_norms, where=norms > 0)
        points = np.array([template.points for template in templates])
        sharpness = np.array([template.sharpness for template in templates])
        return quality.flaw(points, sharpness, relative_norms)

    def on_plain_scale(self, scores: Array, one: Occlusion, other: Occlusion) -> Array:
        """Rescale covered faces' scores, so that equal scores are equally rare in strangers."""
        if self.tails is None or not (one | other):
            return scores
        mean, deviation = self.tails[int(one), int(other)]
        plain_mean, plain_deviation = self.tails[0, 0]
        return np.asarray(plain_mean + plain_deviation * (scores - mean) / deviation)

    def score_exceeded(self, rate: float) -> float:
        """Return the score that this share of all pairs of strangers exceed."""
        if self.tails is None:
            return math.inf
        mean, deviation = self.tails[0, 0]
        return float(mean + deviation * deviations(rate))

    def to_bytes(self) -> bytes:
        """Serialise the calibration as a safetensors file."""
        arrays = {
            name: np.ascontiguousarray(array, np.float32)
            for name in _ARRAYS
            if (array := getattr(self, name)) is not None
        }
        about = {"format": FORMAT} | {name: getattr(self, name) for name in _FACTS}
        return save(arrays, {"dfi": json.dumps(about)})


def in_view(vectors: Array, view: Occlusion) -> Array:
    """Combine templates' vectors (..., 2, D) for a view.

    With covered eyes, the face with painted lenses counts as much as the whole one. Painting the
    lower face gains nothing, so a mask is left to the whitening.
    """
    second = EYES_PAINTED if Occlusion.EYES in view else WHOLE
    return np.asarray(vectors[..., WHOLE, :] + vectors[..., second, :])


def allowance(crowding: Array, other_crowding: Array, flaw: Array, other_flaw: Array) -> Array:
    """Return what a pair's cosine loses because strangers in its place would score high too."""
    return np.asarray((crowding + other_crowding) / 2 + flaw * other_flaw)


def read(path: Path) -> Calibration:
    """Read a calibration file of any format."""
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["dfi"])
            number = about.pop("format")
            if number not in (1, FORMAT):
                raise ModelError(
                    f"The calibration has format {number}; this DFI reads up to {FORMAT}."
                )
            calibration = Calibration(**about, **file.get_tensors())
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise ModelError(f"{path.name} is not a calibration, or is damaged.") from None
    return _from_format_1(calibration) if number == 1 else calibration


def _from_format_1(old: Calibration) -> Calibration:
    """Convert a calibration whose tails are lines a + b * k, exceeded once in 10 ** k pairs.

    Its views with the lower face painted out are replaced by those without. Two masks then look
    more alike than it knows, so such pairs need a higher score.
    """
    if old.means is None or old.projections is None or old.tails is None:
        return old
    unpainted = [int(view & Occlusion.EYES) for view in OCCLUSIONS]
    start, per_decade = np.moveaxis(old.tails[np.ix_(unpainted, unpainted)], -1, 0)
    deviation = 4 * per_decade / (deviations(1e-7) - deviations(1e-3))
    mean = start + 3 * per_decade - deviation * deviations(1e-3)
    masked = [Occlusion.LOWER in view for view in OCCLUSIONS]
    mean = mean + 0.1 * np.outer(masked, masked)
    return replace(
        old,
        means=old.means[unpainted],
        projections=old.projections[unpainted],
        tails=np.stack([mean, deviation], axis=-1),
    )


def supplied(keypoints: str, recogniser: RecogniserSpec | None) -> Calibration:
    """Return the calibration that comes with a recogniser, if it holds for this keypoint model."""
    if recogniser is None or recogniser.calibration is None or not recogniser.calibration.exists():
        return Calibration()
    found = read(recogniser.calibration)
    shipped = {cards.shipped_digest(), *_EARLIER_MODELS}
    holds_for = shipped if found.keypoints in shipped else {found.keypoints}
    if keypoints in holds_for and found.recogniser == recogniser.identity:
        return found
    return Calibration()
