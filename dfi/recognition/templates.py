"""The template: all that matching knows of a face."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import Array
from dfi.recognition import quality

WHOLE, EYES_PAINTED = 0, 1  # the rows of a template's vectors
_STORED_TYPE = "<f4"


@dataclass(frozen=True)
class Template:
    """A face's keypoints, its vectors from the recogniser, and measures of its quality."""

    points: Array  # (14, 2)
    occlusion: Occlusion
    # (2, D) unit vectors. The second is zero in a probe that does not need it. None: star-net only.
    vectors: Array | None = None
    sharpness: float = quality.USUAL_SHARPNESS
    norm: float = 0  # of the recogniser's raw vector, which is short for a poor face; 0 if unknown

    @property
    def faults(self) -> list[str]:
        """List what keeps this face from being judged, such as "blurred"."""
        return quality.faults(self.points, self.sharpness)

    def pack(self) -> bytes:
        """Return the sharpness, the norm and the vectors as little-endian float32."""
        if self.vectors is None:
            return b""
        numbers = np.concatenate([[self.sharpness, self.norm], self.vectors.ravel()])
        return numbers.astype(_STORED_TYPE).tobytes()

    @classmethod
    def unpack(cls, points: Array, occlusion: Occlusion, packed: bytes | memoryview) -> Self:
        """Rebuild a template from its keypoints and what `pack` gave."""
        if not packed:
            return cls(points, occlusion)
        numbers = np.frombuffer(packed, _STORED_TYPE)
        vectors = numbers[2:].reshape(2, -1)
        return cls(points, occlusion, vectors, sharpness=float(numbers[0]), norm=float(numbers[1]))


def unit(vectors: Array) -> Array:
    """Scale vectors (..., D) to length 1. A zero vector stays zero."""
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / lengths.clip(1e-9))
