"""From a recogniser's vectors to scores, and from scores to how often strangers reach them."""

import json
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import safe_open
from safetensors.numpy import save

from identification.vision.cover import VIEWS, Cover
from identification.vision.errors import ModelError
from identification.vision.points import Array
from identification.vision.recognition import DIMENSIONS, unit

FORMAT = 1
SHIPPED = Path(__file__).parent / "weights" / "calibration.safetensors"

MATCH_TARGET = 0.002  # the share of searches for a stranger that may end in `match`
REVIEW_TARGET = 0.2
# A small gallery is often of people who look alike (a family, a team, one camera), so it never
# gets a lower threshold than a gallery of this many photos.
SMALLEST_GALLERY = 300


@dataclass(frozen=True)
class Calibration:
    """Belongs to one keypoint model and one recogniser, named by their SHA-256."""

    keypoints: str
    recogniser: str
    means: Array  # (view, 128), of the whole face's vector plus the view's
    projections: Array  # (view, 128, 128), which whiten that sum
    # (probe's cover, gallery photo's cover, 2): strangers exceed the cosine a + b * k once in
    # 10 ** k comparisons. None if that was never measured, and then nothing is a match.
    tails: Array | None = None

    @classmethod
    def none(cls) -> "Calibration":
        unchanged = np.tile(np.eye(DIMENSIONS, dtype=np.float32), (len(VIEWS), 1, 1))
        return cls("", "", np.zeros(unchanged.shape[:2], np.float32), unchanged)

    def project(self, vectors: Array, view: Cover) -> Array:
        """Unit vectors (..., 128) to compare in this view, from a template's (..., 4, 128)."""
        both = vectors[..., 0, :] + vectors[..., int(view), :]
        return unit((both - self.means[int(view)]) @ self.projections[int(view)])

    def score(self, cosines: Array, probe: Cover, enrolled: Cover) -> Array:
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
    with safe_open(path, "numpy") as file:
        about = json.loads(file.metadata()["dfi"])
        if (number := about.pop("format")) != FORMAT:
            raise ModelError(f"The calibration has format {number}; this DFI reads {FORMAT}.")
        return Calibration(**about, **file.get_tensors())


def shipped_for(keypoints: str, recogniser: str) -> Calibration:
    """The shipped calibration if it was made for this pair, else none."""
    shipped = read(SHIPPED)
    if (shipped.keypoints, shipped.recogniser) == (keypoints, recogniser):
        return shipped
    return Calibration.none()
