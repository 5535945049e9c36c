"""A face found in a photo or followed through a clip."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self, TypedDict

import numpy as np
from PIL import Image

from dfi.keypoints import drawing
from dfi.keypoints.crops import CropBox
from dfi.keypoints.drawing import Picture
from dfi.keypoints.occlusion import Occlusion
from dfi.keypoints.points import NAMES, Array
from dfi.media.pyramid import Pixels
from dfi.recognition import quality
from dfi.recognition.alignment import AlignedFace

NO_FACE = "No face found."


class Keypoint(NamedTuple):
    """One of a face's 14 points. `hidden` is None from a network that cannot tell."""

    name: str
    x: float
    y: float
    hidden: bool | None


class FaceDict(TypedDict):
    """A face in JSON's types."""

    box: list[int]
    keypoints: list[dict[str, object]]
    covered: list[str]


@dataclass(frozen=True, eq=False)
class Face:
    """Where a face and its keypoints are, in pixels of the upright photo."""

    box: Array  # x, y, width, height
    points: Array = field(repr=False)  # (14, 2)
    hidden: Array | None = field(repr=False)  # (14,) bool; None from a network without such flags
    uncertainty: float = 0.0  # the mean spread of its heat-maps, as a fraction of the crop
    picture: Picture | None = field(default=None, repr=False)  # what to draw it on

    @property
    def keypoints(self) -> list[Keypoint]:
        """List the points with their names."""
        flags = [None] * len(NAMES) if self.hidden is None else self.hidden.tolist()
        return [
            Keypoint(name, round(float(x), 2), round(float(y), 2), flag)
            for name, (x, y), flag in zip(NAMES, self.points, flags, strict=True)
        ]

    @cached_property
    def crop_box(self) -> CropBox:
        """Return the square in which the networks see this face."""
        return CropBox.around(self.points)

    @property
    def occlusion(self) -> Occlusion:
        """Return which parts of the face are covered, as flags."""
        return Occlusion.of(self.hidden)

    @property
    def covered(self) -> list[str]:
        """List the covered parts: "eyes", "lower face", both or neither."""
        return self.occlusion.parts

    def moved(self, scale: float, origin: Array | float = 0.0) -> Self:
        """Return this face in a copy of its photo that starts at `origin` and is scaled."""
        box = np.concatenate([self.box[:2] - origin, self.box[2:]]) * scale
        points = (self.points - origin + 0.5) * scale - 0.5
        return replace(self, box=box, points=points, picture=None)

    def mark(self, label: str = "") -> drawing.Mark:
        """Describe how to draw this face."""
        if self.picture is None:
            raise ValueError("This face was not read from a photo, so there is nothing to draw on.")
        return drawing.Mark(self.picture, self.points, self.hidden, label)

    def draw(self) -> Image.Image:
        """Draw the keypoints and the star-net on the photo."""
        return drawing.draw([self.mark()])

    def to_dict(self) -> FaceDict:
        """Return the box, the keypoints and what is covered, ready for JSON."""
        return {
            "box": [round(float(value)) for value in self.box],
            "keypoints": [keypoint._asdict() for keypoint in self.keypoints],
            "covered": self.covered,
        }


@dataclass(frozen=True)
class Track:
    """One person's evidence: their face in a photo, or in the best frames of a clip."""

    face: Face  # the one that is shown
    aligned: list[AlignedFace]  # its own crops first
    frame: int = 0

    @property
    def sharpness(self) -> float:
        """Measure how sharp the face that is shown is."""
        return quality.sharpness(self.aligned[0].pixels)

    @classmethod
    def of(cls, pixels: Pixels, face: Face) -> Self:
        """Make the track of a face in a single photo."""
        return cls(face, [AlignedFace.of(pixels, face.points)])
