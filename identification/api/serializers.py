"""The shapes of the API's requests and answers about subjects and searches."""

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


def galleries_field() -> Any:
    """Make an optional field that takes a list of galleries' ids."""
    return serializers.PrimaryKeyRelatedField(
        queryset=NamedGallery.objects.all(),
        many=True,
        required=False,
        pk_field=serializers.IntegerField(),
    )


def photos_field() -> serializers.ListField:
    """Make a field that takes files. An empty one passes, to be reported like any bad photo."""
    return serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)


class GallerySerializer(serializers.ModelSerializer):
    """A named group of subjects."""

    class Meta:
        model = NamedGallery
        fields = ["id", "name"]


class ConsentSerializer(serializers.Serializer):
    """What a person agreed to, and until when."""

    consent_purpose = serializers.CharField(max_length=300, help_text="What the person agreed to.")
    consent_given = serializers.DateField(required=False, help_text="Today, unless given.")
    consent_until = serializers.DateField(
        required=False, allow_null=True, help_text="Its last day."
    )
    may_train = serializers.BooleanField(default=False)


class SubjectDetailsSerializer(serializers.ModelSerializer):
    """The details of a subject that can be changed."""

    galleries = galleries_field()

    class Meta:
        model = Subject
        fields = ["name", "notes", "galleries"]


class SubjectSerializer(ConsentSerializer, SubjectDetailsSerializer):
    """A subject, with their consent and the ids of their photos."""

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
    """The subject to keep in a merge."""

    into = serializers.PrimaryKeyRelatedField(
        queryset=Subject.objects.all(), pk_field=serializers.IntegerField()
    )


class PhotoSerializer(WithKeypointsSerializer):
    """An enrolled photo: one face, cut from an upload."""

    image = serializers.HyperlinkedIdentityField("api:photo-image")

    class Meta:
        model = Photo
        read_only_fields = ["subject", "width", "height", "faults", "corrected"]
        fields = ["id", *read_only_fields, "image", "disguise", "keypoints"]


class NewPhotosSerializer(WaitSerializer):
    """Photos to add to a subject."""

    photos = photos_field()
    disguise = serializers.ChoiceField(DISGUISES, required=False)
    main_face = serializers.BooleanField(
        default=False, help_text="Of several faces take the large, central one instead of asking."
    )


class EnrolSerializer(ConsentSerializer, NewPhotosSerializer):
    """A new subject, with their consent and their first photos."""

    name = serializers.CharField(max_length=200)
    galleries = galleries_field()


class ImportSerializer(ConsentSerializer, WaitSerializer):
    """A zip of people, with the consent that covers them all."""

    archive = serializers.FileField(help_text="A zip with one folder a person.")
    galleries = galleries_field()


class EnrolmentSerializer(serializers.ModelSerializer):
    """What became of one uploaded file."""

    boxes = serializers.SerializerMethodField(
        help_text="While a question is open, the faces to choose from."
    )

    class Meta:
        model = Enrolment
        fields = ["id", "job", "subject", "file", "state", "message", "photo", "boxes", "resembles"]

    def get_boxes(self, row: Enrolment) -> list[list[int]]:
        """Round the boxes of the faces to choose from to whole pixels."""
        return [[round(value) for value in face["box"]] for face in row.faces]


class AnswerSerializer(WaitSerializer):
    """The answer to a question about a photo."""

    face = serializers.IntegerField(
        allow_null=True, help_text="An index into `boxes`, or null to discard the photo."
    )


class EnrolledSerializer(serializers.Serializer):
    """An enrolment's job, its subject, and what became of each file."""

    job = JobSerializer()
    subject = SubjectSerializer()
    enrolments = EnrolmentSerializer(many=True, source="job.enrolments")


class CandidateSerializer(serializers.ModelSerializer):
    """A subject ranked for a face, with a person's verdict on it."""

    subject = serializers.CharField(source="subject.name", read_only=True)
    subject_id = serializers.IntegerField(read_only=True)
    verdict = serializers.ChoiceField(Verdict.choices, allow_blank=True)

    class Meta:
        model = StoredCandidate
        read_only_fields = ["photo", "rank", "score", "tau"]
        fields = ["id", "subject", "subject_id", *read_only_fields, "verdict"]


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
