"""What the library's functions return. Each result draws itself and converts to a dict."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Generic, Self, TypeVar

from PIL import Image

from dfi.detection.faces import Face
from dfi.keypoints import drawing
from dfi.keypoints.drawing import Picture
from dfi.matching.decisions import Candidate, Decision, Judgement, Key, Method
from dfi.matching.thresholds import Thresholds


@dataclass(frozen=True, eq=False)
class Result(Generic[Key]):
    """The decision on one face, with the best subjects in order."""

    decision: Decision
    reason: str
    candidates: list[Candidate[Key]]
    method: Method
    face: Face = field(repr=False)
    thresholds: Thresholds | None = field(repr=False)
    allowance: float = field(repr=False)

    @classmethod
    def of(cls, face: Face, judgement: Judgement[Key], method: Method) -> Self:
        """Join a face and the judgement on it."""
        return cls(
            decision=judgement.decision,
            reason=judgement.reason,
            candidates=judgement.candidates,
            method=method,
            face=face,
            thresholds=judgement.thresholds,
            allowance=judgement.allowance,
        )

    @property
    def subject(self) -> Key | None:
        """Return the matched subject, or None unless the decision is a match."""
        return self.candidates[0].subject if self.decision == Decision.MATCH else None

    @property
    def score(self) -> float | None:
        """Return the best candidate's score, or None if nobody is enrolled."""
        return self.candidates[0].score if self.candidates else None

    def mark(self) -> drawing.Mark:
        """Describe how to draw this result. Only a match is labelled with a name."""
        label = self.decision.replace("_", " ") if self.subject is None else str(self.subject)
        return self.face.mark(label)

    def draw(self) -> Image.Image:
        """Draw the keypoints, and the name or the decision, on the photo."""
        return drawing.draw([self.mark()])

    def to_dict(self) -> dict[str, object]:
        """Return the face, the decision and the candidates, ready for JSON."""
        return {
            **self.face.to_dict(),
            "decision": self.decision.value,
            "reason": self.reason,
            "method": self.method.value,
            "candidates": [candidate.to_dict() for candidate in self.candidates],
        }


Item = TypeVar("Item", bound=Face | Result)


class PerFace(list[Item]):
    """A list with an item for each face of a photo, the main face first."""

    def __init__(self, items: Iterable[Item], picture: Picture) -> None:
        super().__init__(items)
        self._picture = picture

    def draw(self) -> Image.Image:
        """Draw every face on the photo."""
        return drawing.draw([item.mark() for item in self], blank=self._picture)

    def to_dict(self) -> dict[str, object]:
        """Return the items under "faces", ready for JSON."""
        return {"faces": [item.to_dict() for item in self]}


@dataclass(frozen=True, eq=False)
class Comparison:
    """How alike the main faces of two photos are."""

    decision: Decision
    reason: str
    score: float
    tau: float
    method: Method
    faces: tuple[Face, Face] = field(repr=False)

    def draw(self) -> Image.Image:
        """Draw both faces' keypoints on their photos, side by side."""
        left, right = (face.draw() for face in self.faces)
        right = right.resize((max(1, right.width * left.height // right.height), left.height))
        both = Image.new("RGB", (left.width + right.width, left.height))
        both.paste(left)
        both.paste(right, (left.width, 0))
        return both

    def to_dict(self) -> dict[str, object]:
        """Return the decision, the figures and both faces, ready for JSON."""
        return {
            "decision": self.decision.value,
            "reason": self.reason,
            "method": self.method.value,
            "score": round(self.score, 4),
            "tau": round(self.tau, 4),
            "faces": [face.to_dict() for face in self.faces],
        }
