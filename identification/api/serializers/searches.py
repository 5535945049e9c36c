"""The shapes of the API's requests and answers about searches."""

from rest_framework import serializers

from dfi_web.jobs.api import JobSerializer, WaitSerializer
from identification.api.serializers.fields import WithKeypointsSerializer, photos_field
from identification.models import (
    NamedGallery,
    ProbeFace,
    Search,
    StoredCandidate,
    Verdict,
)
from identification.models.searches import METHODS


class CandidateSerializer(serializers.ModelSerializer):
    """A subject ranked for a face, with a person's verdict on it."""

    subject = serializers.CharField(source="subject.name", read_only=True)
    subject_id = serializers.IntegerField(read_only=True)
    external_id = serializers.CharField(source="subject.external_id", read_only=True)
    verdict = serializers.ChoiceField(Verdict.choices, allow_blank=True)

    class Meta:
        model = StoredCandidate
        read_only_fields = ["photo", "rank", "score", "tau"]
        fields = ["id", "subject", "subject_id", "external_id", *read_only_fields, "verdict"]


class RaySerializer(serializers.Serializer):
    """One ray of the star-net, in the probe and in the enrolled photo."""

    name = serializers.CharField()
    probe = serializers.FloatField(help_text="Degrees.")
    enrolled = serializers.FloatField(help_text="Degrees.")
    difference = serializers.FloatField(help_text="Degrees.")
    share = serializers.FloatField(help_text="Percent of tau.")
    hidden = serializers.BooleanField()


class FaceSerializer(WithKeypointsSerializer):
    """A face found in a probe, with the decision and the candidates."""

    box = serializers.ListField(child=serializers.IntegerField())
    covered = serializers.ListField(child=serializers.CharField(), source="occlusion.parts")
    candidates = CandidateSerializer(many=True)

    class Meta:
        model = ProbeFace
        fields = ["box", "keypoints", "covered", "decision", "reason", "candidates"]


class SearchSerializer(serializers.ModelSerializer):
    """One probe, with a result for each face in it."""

    faces = FaceSerializer(many=True)
    error = serializers.CharField(source="problem")

    class Meta:
        model = Search
        fields = [
            *("id", "job", "file", "created", "gallery", "method", "model", "notice"),
            *("finished", "error", "width", "height", "frames", "faces"),
        ]


class IdentifySerializer(WaitSerializer):
    """Photos or videos to search for, and how."""

    photos = photos_field()
    gallery = serializers.PrimaryKeyRelatedField(
        queryset=NamedGallery.objects.all(), required=False, pk_field=serializers.IntegerField()
    )
    method = serializers.ChoiceField(METHODS, default="appearance")
    top = serializers.IntegerField(default=5, min_value=1, max_value=100)
    burst = serializers.BooleanField(
        default=False, help_text="The photos are the frames of one probe."
    )


class IdentifiedSerializer(serializers.Serializer):
    """A search job, with a search for each probe."""

    job = JobSerializer()
    searches = SearchSerializer(many=True)


class CompareSerializer(WaitSerializer):
    """Two photos to compare."""

    first = serializers.FileField()
    second = serializers.FileField()
