"""The server's side of the point editor, which gallery photos and data sets both use."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from rest_framework import serializers
from rest_framework.exceptions import APIException

from dfi.keypoints import plausibility
from dfi.keypoints import points as scheme
from dfi.keypoints.points import COUNT, Array
from identification.models import WithKeypoints
from identification.models.keypoints import as_array


class ChangedMeanwhileError(APIException):
    """The points were changed after the caller read them."""

    status_code = 409
    default_code = "changed_meanwhile"
    default_detail = (
        "The image's points have been changed since you read them. "
        "Read it again, and send its `revision` with yours."
    )


def refuse_stale(seen: str, stored: str, wanted: str) -> None:
    """Refuse to replace the stored revision for a caller who says that they saw another."""
    if wanted != stored and seen not in {"", stored}:
        raise ChangedMeanwhileError


class RevisionSerializer(serializers.Serializer):
    """The state of an image that a change to its points rests on."""

    revision = serializers.CharField(
        default="",
        help_text="The image's `revision` when you read it. If its points have been changed "
        "since, nothing is stored and the answer is 409.",
    )


class PointsSerializer(RevisionSerializer):
    """A face's 14 points, which of them are hidden, and the revision that they rest on."""

    points = serializers.ListField(
        child=serializers.ListField(
            child=serializers.FloatField(min_value=-1e5, max_value=1e5),
            min_length=2,
            max_length=2,
            allow_null=True,
        ),
        min_length=COUNT,
        max_length=COUNT,
        help_text="[x, y] for P1 to P14; null for an absent point.",
    )
    hidden = serializers.ListField(
        child=serializers.BooleanField(), min_length=COUNT, max_length=COUNT
    )
    confirmed = serializers.BooleanField(
        default=True, help_text="False says that no person vouches for these points."
    )

    def validate_points(self, points: list[Any]) -> list[Any]:
        """Refuse points that cannot be those of a face in the photo, whose `size` is in context."""
        placed = as_array(points)
        size = self.context["size"]
        if problem := scheme.why_unusable(placed) or plausibility.why_outside(placed, *size):
            raise serializers.ValidationError(problem)
        is_unmoved = np.isclose(placed, _average_face(*size), rtol=0, atol=0.01).all(axis=1)
        if is_unmoved.sum() > 1:
            raise serializers.ValidationError("Move each point onto the face first.")
        return points


@dataclass(frozen=True)
class Placement:
    """The points that a person sent."""

    points: Array
    hidden: Array
    confirmed: bool = True
    revision: str = ""  # of the points that they were looking at, if they said


def submitted(data: Any, width: int, height: int) -> Placement:
    """Validate what the editor sent for a photo of this size."""
    serializer = PointsSerializer(data=data, context={"size": (width, height)})
    serializer.is_valid(raise_exception=True)
    fields = serializer.validated_data
    points = as_array(fields["points"])
    hidden = np.array(fields["hidden"]) & scheme.present(points)
    return Placement(points, hidden, fields["confirmed"], fields["revision"])


def face(row: WithKeypoints, width: int, height: int, *, confirmed: bool) -> dict[str, Any]:
    """Describe a row's points as static/editor.js holds them.

    Each absent point waits where an average face has it, and a row without points has all absent.
    """
    if row.points:
        shown, absent = scheme.completed(row.point_array), ~scheme.present(row.point_array)
    else:
        shown, absent = _average_face(width, height), np.ones(COUNT, bool)
    return {
        "points": shown.tolist(),
        "absent": absent.tolist(),
        "hidden": row.hidden_array.tolist(),
        "confirmed": confirmed,
    }


def state(shown: dict[str, Any], width: int, height: int, save_url: str) -> dict[str, Any]:
    """Build the JSON that static/editor.js starts from, around what `face` returned."""
    return {
        "names": scheme.NAMES,
        "face": shown,
        "fewest": scheme.MIN_LABELLED,
        "width": width,
        "height": height,
        # Half of what is accepted, since that shrinks with the face as its points are moved.
        "overhang": plausibility.overhang(np.array(shown["points"])) / 2,
        "saveUrl": save_url,
    }


def _average_face(width: int, height: int) -> Array:
    """Place the points of an average face in the middle of an image."""
    centred = scheme.HEAD[:, :2] - [0, 0.3]
    scale = min(width, height) / 3
    placed: Array = centred * scale + [width / 2, height / 2]
    return placed
