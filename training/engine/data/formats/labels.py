"""What an annotation file says about one face."""

from dataclasses import dataclass, field

import numpy as np

from dfi.errors import InputError
from dfi.keypoints.crops import transform
from dfi.keypoints.points import COUNT, IBUG_MIRROR, LIPS, MIRROR, Array, completed


class FormatError(InputError):
    """An annotation cannot be read."""


@dataclass
class Label:
    file: str  # the photo, as the annotation file names it
    points: Array | None = None  # (14, 2), NaN where absent
    hidden: Array = field(default_factory=lambda: np.zeros(COUNT, bool))
    landmarks: Array | None = None  # (68, 2)
    person: str = ""
    disguise: str = ""
    background: str = ""
    split: str = ""
    model_labelled: bool = False
    problem: str = ""  # why this one face cannot be used, when the rest of its file can

    def make_upright(self, orientation: int, shape: tuple[int, ...]) -> None:
        """Some tools label the stored pixels and some the upright photo: take the reading in which
        the head is up. Then make left and right the viewer's."""
        if self.points is None:
            return
        if orientation in _TURNS:
            linear = np.array(_TURNS[orientation])
            turn = np.column_stack(
                [linear, (linear.sum(axis=1) < 0) * (np.array(shape[1::-1]) - 1)]
            )
            if _down(transform(turn, self.points))[1] > _down(self.points)[1]:
                self.points = transform(turn, self.points)
                self.landmarks = None if self.landmarks is None else transform(turn, self.landmarks)
        (dx, dy), whole = _down(self.points), completed(self.points)
        if (whole[9] - whole[4]) @ [dy, -dx] < 0:
            self.points, self.hidden = self.points[MIRROR], self.hidden[MIRROR]
            self.landmarks = None if self.landmarks is None else self.landmarks[IBUG_MIRROR]


def _down(points: Array) -> Array:
    whole = completed(points)
    return np.asarray(whole[LIPS].mean(axis=0) - whole[4:10].mean(axis=0))


# From stored to upright pixels, by EXIF orientation. Number 2, a plain mirror, leaves the head up.
_TURNS = {
    3: [[-1, 0], [0, -1]],
    4: [[1, 0], [0, -1]],
    5: [[0, 1], [1, 0]],
    6: [[0, -1], [1, 0]],
    7: [[0, -1], [-1, 0]],
    8: [[0, 1], [-1, 0]],
}
TAGS = ("person", "disguise", "background", "split")
