"""Which parts of a face are covered."""

from enum import IntFlag

from dfi.keypoints.points import EYES, LIPS, NOSE, Array


class Occlusion(IntFlag):
    """The covered parts of a face, as flags."""

    NONE = 0
    LOWER = 1
    EYES = 2
    BOTH = 3

    @classmethod
    def of(cls, hidden: Array | None) -> "Occlusion":
        """Read the occlusion from the 14 points' hidden flags."""
        if hidden is None:
            return cls.NONE
        lower = hidden[[NOSE, *LIPS]].sum() >= 2
        eyes = hidden[EYES].sum() >= 4
        return cls(cls.LOWER * int(lower) | cls.EYES * int(eyes))

    @property
    def parts(self) -> list[str]:
        """Name the covered parts."""
        names = {Occlusion.EYES: "eyes", Occlusion.LOWER: "lower face"}
        return [name for part, name in names.items() if part in self]


OCCLUSIONS = (Occlusion.NONE, Occlusion.LOWER, Occlusion.EYES, Occlusion.BOTH)
