"""The server's side of the point editor, which gallery photos and data sets both use."""

from typing import Any

import numpy as np
from rest_framework import serializers

from dfi.keypoints import points as scheme
from dfi.keypoints.points import COUNT, Array
from identification.models import WithKeypoints
from identification.models.keypoints import as_array


class PointsSerializer(serializers.Serializer):
    """A face's 14 points, and which of them are hidden."""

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

    def validate_points(self, points: list[Any]) -> list[Any]:
        """Refuse points that cannot be a face's."""
        if problem := scheme.why_unusable(as_array(points)):
            raise serializers.ValidationError(problem)
        return points


def submitted(data: Any) -> tuple[Array, Array]:
    """Validate what the editor sent, and return its points and hidden flags as arrays."""
    serializer = PointsSerializer(data=data)
    serializer.is_valid(raise_exception=True)
    points = as_array(serializer.validated_data["points"])
    hidden = np.array(serializer.validated_data["hidden"])
    return points, hidden & scheme.present(points)


def state(row: WithKeypoints, width: int, height: int, save_url: str) -> dict[str, Any]:
    """Build the JSON that static/editor.js starts from. An image with no points gets a face."""
    points = row.point_array if row.points else _average_face(width, height)
    return {
        "names": scheme.NAMES,
        "points": scheme.completed(points).tolist(),
        "absent": (~scheme.present(points)).tolist(),
        "hidden": row.hidden_array.tolist(),
        "width": width,
        "height": height,
        "saveUrl": save_url,
    }


def _average_face(width: int, height: int) -> Array:
    """Place the points of an average face in the middle of an image."""
    centred = scheme.HEAD[:, :2] - [0, 0.3]
    scale = min(width, height) / 3
    placed: Array = centred * scale + [width / 2, height / 2]
    return placed
