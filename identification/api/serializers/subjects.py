"""The shapes of the API's requests and answers about subjects."""

from typing import Any

from rest_framework import serializers

from dfi_web.jobs.api import JobSerializer, WaitSerializer
from identification.api.serializers.fields import (
    WithKeypointsSerializer,
    photos_field,
    revision_field,
)
from identification.models import (
    Enrolment,
    NamedGallery,
    Photo,
    Subject,
)
from identification.models.subjects import DISGUISES


def galleries_field() -> Any:
    """Make an optional field that takes a list of galleries' ids."""
    return serializers.PrimaryKeyRelatedField(
        queryset=NamedGallery.objects.all(),
        many=True,
        required=False,
        pk_field=serializers.IntegerField(),
    )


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


class ConsentChangeSerializer(ConsentSerializer):
    """A subject's new consent."""

    version = serializers.CharField(
        required=False, help_text="The subject's, as you read it. A change since then refuses this."
    )


class NewSubjectSerializer(ConsentSerializer):
    """The consent of someone who is not a subject yet."""

    anew = serializers.BooleanField(
        default=False,
        write_only=True,
        help_text="Needed to enrol someone under the `external_id` of a subject who was erased.",
    )

    def validate(self, fields: dict[str, Any]) -> dict[str, Any]:
        """Take a call that gives no id as meant, since a name alone may well be another's."""
        return fields if fields.get("external_id") else fields | {"anew": True}


class SubjectDetailsSerializer(serializers.ModelSerializer):
    """The details of a subject that can be changed."""

    galleries = galleries_field()

    class Meta:
        model = Subject
        fields = ["name", "external_id", "notes", "galleries"]


class SubjectSerializer(NewSubjectSerializer, SubjectDetailsSerializer):
    """A subject, with their consent and the ids of their photos."""

    photos: Any = serializers.PrimaryKeyRelatedField(many=True, read_only=True)
    version = serializers.CharField(read_only=True)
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
            "version",
            "anew",
        ]


class MergeSerializer(serializers.Serializer):
    """The subject to keep in a merge."""

    into = serializers.PrimaryKeyRelatedField(
        queryset=Subject.objects.all(), pk_field=serializers.IntegerField()
    )


class PhotoSerializer(WithKeypointsSerializer):
    """An enrolled photo: one face, cut from an upload."""

    image = serializers.HyperlinkedIdentityField("api:photo-image")
    revision = revision_field()

    class Meta:
        model = Photo
        read_only_fields = ["subject", "width", "height", "faults", "corrected"]
        fields = ["id", *read_only_fields, "image", "disguise", "keypoints", "revision"]


class NewPhotosSerializer(WaitSerializer):
    """Photos to add to a subject."""

    photos = photos_field()
    disguise = serializers.ChoiceField(DISGUISES, required=False)
    main_face = serializers.BooleanField(
        default=False, help_text="Of several faces take the large, central one instead of asking."
    )


class EnrolSerializer(NewSubjectSerializer, NewPhotosSerializer):
    """A new subject, with their consent and their first photos."""

    name = serializers.CharField(max_length=200)
    external_id = serializers.CharField(max_length=100, required=False, allow_blank=True)
    galleries = galleries_field()


class EnrolmentSerializer(serializers.ModelSerializer):
    """What became of one uploaded file."""

    external_id = serializers.CharField(source="subject.external_id", default="")
    boxes = serializers.SerializerMethodField(
        help_text="While a question is open, the faces to choose from."
    )

    class Meta:
        model = Enrolment
        fields = [
            "id",
            "job",
            "subject",
            "external_id",
            "file",
            "state",
            "message",
            "photo",
            "boxes",
            "resembles",
        ]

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
