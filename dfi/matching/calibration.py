"""From a recogniser's vectors to scores, and from scores to how often strangers reach them."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from dfi.errors import ModelError
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.recognition.specs import RecogniserSpec

FORMAT = 1
SHIPPED = Path(__file__).parents[1] / "weights" / "calibration.safetensors"

MATCH_TARGET = 0.004  # the share of searches for a stranger that may end in `match`
REVIEW_TARGET = 0.2
# A small gallery is often of people who look alike (a family, a team, one camera), so it never
# gets a lower threshold than a gallery of this many photos.
SMALLEST_GALLERY = 600


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9))


@dataclass(frozen=True)
class Calibration:
    """Belongs to one keypoint model and one recogniser. An empty one confirms nobody."""

    keypoints: str = ""
    recogniser: str = ""
    means: Array | None = None  # (view, the face's cover, D), of the whole face plus the view
    projections: Array | None = None  # (view, D, D), which whiten that sum
    # (probe's cover, gallery photo's cover, 2): strangers exceed the cosine a + b * k once in
    # 10 ** k comparisons.
    tails: Array | None = None
    margin: float = 0  # a site's own addition to the match threshold; no file holds it

    def project(self, vectors: Array, cover: Occlusion, view: Occlusion) -> Array:
        """Unit vectors (..., D) to compare in this view, from templates (..., 4, D)."""
        both = vectors[..., 0, :] + vectors[..., int(view), :]
        if self.means is None or self.projections is None:
            return unit(both)
        return unit((both - self.means[int(view), int(cover)]) @ self.projections[int(view)])

    def score(self, cosines: Array, probe: Occlusion, enrolled: Occlusion) -> Array:
        """Cosines on the scale of two plain faces: equal scores are equally rare in strangers."""
        if self.tails is None:
            return cosines
        (a, b), (plain_a, plain_b) = self.tails[int(probe), int(enrolled)], self.tails[0, 0]
        return np.asarray(plain_a + plain_b * (cosines - a) / b)

    def threshold(self, target: float, photos: int) -> float:
        """The score that a stranger exceeds, against any of so many photos, at the target rate."""
        if self.tails is None:
            return math.inf
        a, b = self.tails[0, 0]
        return float(a + b * math.log10(max(photos, SMALLEST_GALLERY) / target))

    def match_threshold(self, photos: int) -> float:
        return self.threshold(MATCH_TARGET, photos) + self.margin

    def to_bytes(self) -> bytes:
        arrays = {"means": self.means, "projections": self.projections, "tails": self.tails}
        about = {"format": FORMAT, "keypoints": self.keypoints, "recogniser": self.recogniser}
        return save(
            {
                name: np.ascontiguousarray(x, np.float32)
                for name, x in arrays.items()
                if x is not None
            },
            {"dfi": json.dumps(about)},
        )


def read(path: Path) -> Calibration:
    try:
        with safe_open(path, "numpy") as file:
            about = json.loads(file.metadata()["dfi"])
            if (number := about.pop("format")) != FORMAT:
                raise ModelError(f"The calibration has format {number}; this DFI reads {FORMAT}.")
            return Calibration(**about, **file.get_tensors())
    except (SafetensorError, KeyError, TypeError, ValueError):
        raise ModelError(f"{path.name} is not a calibration, or is damaged.") from None


def supplied(keypoints: str, recogniser: RecogniserSpec | None) -> Calibration:
    """The calibration that comes with the recogniser if it was made for this pair, else none."""
    if recogniser and recogniser.calibration and recogniser.calibration.exists():
        found = read(recogniser.calibration)
        if (found.keypoints, found.recogniser) == (keypoints, recogniser.identity):
            return found
    return Calibration()
