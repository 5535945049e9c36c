"""Data sets and their images in the API."""

from rest_framework import serializers

from dfi_web.jobs.api import JobSerializer, WaitSerializer
from identification.api.serializers.fields import WithKeypointsSerializer, revision_field
from identification.models import NamedGallery
from training.api.serializers.fields import id_field, seed_field
from training.models import Dataset, DatasetImage


class DatasetSerializer(serializers.ModelSerializer):
    """A data set, with the job that fills it."""

    job = JobSerializer(allow_null=True)
    size = serializers.IntegerField(source="images.permitted.count")
    withdrawn = serializers.IntegerField(
        source="withdrawn_count", help_text="Images left out, as their subjects no longer agree."
    )

    class Meta:
        model = Dataset
        fields = ["id", "name", "licence", "size", "withdrawn", "skipped", "job", "created"]


class DatasetImportSerializer(WaitSerializer):
    """A zip to import as a data set."""

    archive = serializers.FileField()
    name = serializers.CharField(max_length=200, required=False)
    licence = serializers.CharField(max_length=300, required=False)
    folders_are_people = serializers.BooleanField(default=False)


class FromGallerySerializer(serializers.Serializer):
    """The gallery whose photos become a data set."""

    name = serializers.CharField(max_length=200)
    gallery = id_field(NamedGallery, required=False)


class SplitSerializer(serializers.Serializer):
    """The shares into which a data set is split."""

    validation = serializers.IntegerField(
        min_value=0, max_value=100, default=15, help_text="Percent."
    )
    test = serializers.IntegerField(min_value=0, max_value=100, default=15, help_text="Percent.")
    seed = seed_field()


class BuildSerializer(serializers.Serializer):
    """The size of the two disguised sets."""

    size = serializers.IntegerField(min_value=20, max_value=20_000, default=2000)
    seed = seed_field()


class ImageSerializer(WithKeypointsSerializer):
    """One face of a data set. `doubt` is the uncertainty of the model that labelled it."""

    doubt = serializers.FloatField(source="uncertainty", read_only=True)
    revision = revision_field()
    tags = serializers.DictField(
        child=serializers.CharField(allow_blank=True),
        required=False,
        help_text="Free tags, by which a study can group its figures. They replace the old ones.",
    )

    class Meta:
        model = DatasetImage
        read_only_fields = ["dataset", "name", "width", "height", "labels", "doubt", "split"]
        fields = [
            "id",
            *read_only_fields,
            "person",
            "disguise",
            "background",
            "role",
            "tags",
            "keypoints",
            "revision",
        ]
