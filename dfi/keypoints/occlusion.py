"""Which parts of a face are covered."""

from enum import IntFlag

from dfi.keypoints.points import LIPS, NOSE, Array


class Occlusion(IntFlag):
    """Also names a view: the aligned face with these parts painted out."""

    NONE = 0
    LOWER = 1
    EYES = 2
    BOTH = 3

    @classmethod
    def of(cls, hidden: Array | None) -> "Occlusion":
        if hidden is None:
            return cls.NONE
        lower = hidden[[NOSE, *LIPS]].sum() >= 2
        eyes = hidden[4:10].sum() >= 4
        return cls(cls.LOWER * int(lower) | cls.EYES * int(eyes))

    @property
    def parts(self) -> list[str]:
        names = {Occlusion.EYES: "eyes", Occlusion.LOWER: "lower face"}
        return [name for part, name in names.items() if part in self]


VIEWS = (Occlusion.NONE, Occlusion.LOWER, Occlusion.EYES, Occlusion.BOTH)
