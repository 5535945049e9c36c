"""The parts that the API's shapes share."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from dfi.keypoints.points import NAMES
from identification.models import (
    WithKeypoints,
)


class KeypointSerializer(serializers.Serializer):
    """One keypoint, in pixels. An absent one has no coordinates."""

    name = serializers.CharField()
    x = serializers.FloatField(allow_null=True)
    y = serializers.FloatField(allow_null=True)
    hidden = serializers.BooleanField(allow_null=True)


class WithKeypointsSerializer(serializers.ModelSerializer):
    """A row with its keypoints, each by name."""

    keypoints = serializers.SerializerMethodField()

    @extend_schema_field(KeypointSerializer(many=True))
    def get_keypoints(self, row: WithKeypoints) -> list[dict[str, Any]]:
        """The keypoints P1 to P14. `hidden` is null if the network cannot tell."""
        flags = row.hidden or [None] * len(NAMES)
        keypoints = []
        for name, pair, hidden in zip(NAMES, row.points, flags, strict=False):
            x, y = (round(pair[0], 2), round(pair[1], 2)) if pair else (None, None)
            keypoints.append({"name": name, "x": x, "y": y, "hidden": hidden})
        return keypoints


def photos_field() -> serializers.ListField:
    """Make a field that takes files. An empty one passes, to be reported like any bad photo."""
    return serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)


def revision_field() -> serializers.CharField:
    """Make the field by which a caller shows which points a change of theirs rests on."""
    return serializers.CharField(
        read_only=True, help_text="Changes with the points. Send it back when you save them."
    )
