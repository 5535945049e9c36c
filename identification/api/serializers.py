from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from dfi.keypoints.points import NAMES
from dfi_web.jobs.api import JobSerializer, WaitSerializer
from identification.models import (
    Enrolment,
    NamedGallery,
    Photo,
    ProbeFace,
    Search,
    StoredCandidate,
    Subject,
    Verdict,
    WithKeypoints,
)
from identification.models.searches import METHODS
from identification.models.subjects import DISGUISES


class KeypointSerializer(serializers.Serializer):
    name = serializers.CharField()
    x = serializers.FloatField(allow_null=True)
    y = serializers.FloatField(allow_null=True)
    hidden = serializers.BooleanField(allow_null=True)


class WithKeypointsSerializer(serializers.ModelSerializer):
    keypoints = serializers.SerializerMethodField()

    @extend_schema_field(KeypointSerializer(many=True))
    def get_keypoints(self, row: WithKeypoints) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "x": pair and round(pair[0], 2),
                "y": pair and round(pair[1], 2),
                "hidden": hidden,
            }
            for name, pair, hidden in zip(
                NAMES, row.points, row.hidden or [None] * len(NAMES), strict=False
            )
        ]


def galleries_field() -> Any:
    return serializers.PrimaryKeyRelatedField(
        queryset=NamedGallery.objects.all(),
        many=True,
        required=False,
        pk_field=serializers.IntegerField(),
    )


def photos_field() -> serializers.ListField:
    return serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)


class GallerySerializer(serializers.ModelSerializer):
    class Meta:
        model = NamedGallery
        fields = ["id", "name"]


class ConsentSerializer(serializers.Serializer):
    consent_purpose = serializers.CharField(max_length=300, help_text="What the person agreed to.")
    consent_given = serializers.DateField(required=False, help_text="Today, unless given.")
    consent_until = serializers.DateField(
        required=False, allow_null=True, help_text="Its last day."
    )
    may_train = serializers.BooleanField(default=False)


class SubjectDetailsSerializer(serializers.ModelSerializer):
    galleries = galleries_field()

    class Meta:
        model = Subject
        fields = ["name", "notes", "galleries"]


class SubjectSerializer(ConsentSerializer, SubjectDetailsSerializer):
    photos: Any = serializers.PrimaryKeyRelatedField(many=True, read_only=True)
    consent_ended = serializers.BooleanField(read_only=True)

    class Meta:
        model = Subject
        read_only_fields = ["consent_recorded_by"]
        fields = [
            "id",
            *SubjectDetailsSerializer.Meta.fields,
            "photos",
            "created",
            *ConsentSerializer().fields,
            "consent_recorded_by",
            "consent_ended",
        ]


class MergeSerializer(serializers.Serializer):
    into = serializers.PrimaryKeyRelatedField(
        queryset=Subject.objects.all(), pk_field=serializers.IntegerField()
    )


class PhotoSerializer(WithKeypointsSerializer):
    image = serializers.HyperlinkedIdentityField("api:photo-image")

    class Meta:
        model = Photo
        read_only_fields = ["subject", "width", "height", "faults", "corrected"]
        fields = ["id", *read_only_fields, "image", "disguise", "keypoints"]


class NewPhotosSerializer(WaitSerializer):
    photos = photos_field()
    disguise = serializers.ChoiceField(DISGUISES, required=False)
    main_face = serializers.BooleanField(
        default=False, help_text="Of several faces take the large, central one instead of asking."
    )


class EnrolSerializer(ConsentSerializer, NewPhotosSerializer):
    name = serializers.CharField(max_length=200)
    galleries = galleries_field()


class ImportSerializer(ConsentSerializer, WaitSerializer):
    archive = serializers.FileField(help_text="A zip with one folder a person.")
    galleries = galleries_field()


class EnrolmentSerializer(serializers.ModelSerializer):
    boxes = serializers.SerializerMethodField(
        help_text="While a question is open, the faces to choose from."
    )

    class Meta:
        model = Enrolment
        fields = ["id", "job", "subject", "file", "state", "message", "photo", "boxes", "resembles"]

    def get_boxes(self, row: Enrolment) -> list[list[int]]:
        return [[round(value) for value in face["box"]] for face in row.faces]


class AnswerSerializer(WaitSerializer):
    face = serializers.IntegerField(
        allow_null=True, help_text="An index into `boxes`, or null to discard the photo."
    )


class EnrolledSerializer(serializers.Serializer):
    job = JobSerializer()
    subject = SubjectSerializer()
    enrolments = EnrolmentSerializer(many=True, source="job.enrolments")


class CandidateSerializer(serializers.ModelSerializer):
    subject = serializers.CharField(source="subject.name", read_only=True)
    subject_id = serializers.IntegerField(read_only=True)
    verdict = serializers.ChoiceField(Verdict.choices, allow_blank=True)

    class Meta:
        model = StoredCandidate
        read_only_fields = ["photo", "rank", "score", "tau"]
        fields = ["id", "subject", "subject_id", *read_only_fields, "verdict"]


class RaySerializer(serializers.Serializer):
    name = serializers.CharField()
    probe = serializers.FloatField(help_text="Degrees.")
    enrolled = serializers.FloatField(help_text="Degrees.")
    difference = serializers.FloatField(help_text="Degrees.")
    share = serializers.FloatField(help_text="Percent of tau.")
    hidden = serializers.BooleanField()


class FaceSerializer(WithKeypointsSerializer):
    box = serializers.ListField(child=serializers.IntegerField())
    covered = serializers.ListField(child=serializers.CharField(), source="occlusion.parts")
    candidates = CandidateSerializer(many=True)

    class Meta:
        model = ProbeFace
        fields = ["box", "keypoints", "covered", "decision", "reason", "candidates"]


class SearchSerializer(serializers.ModelSerializer):
    faces = FaceSerializer(many=True)
    error = serializers.CharField(source="problem")

    class Meta:
        model = Search
        fields = [
            *("id", "job", "file", "created", "gallery", "method", "model", "notice"),
            *("finished", "error", "width", "height", "frames", "faces"),
        ]


class IdentifySerializer(WaitSerializer):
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
    job = JobSerializer()
    searches = SearchSerializer(many=True)


class CompareSerializer(WaitSerializer):
    first = serializers.FileField()
    second = serializers.FileField()
