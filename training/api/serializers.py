"""The shapes of the training API's requests and answers."""

from typing import Any

from rest_framework import serializers

from dfi_web.jobs.api import JobSerializer, WaitSerializer
from identification.api.serializers.fields import WithKeypointsSerializer
from identification.models import ModelVersion, NamedGallery
from training.engine.train.recipes import NETWORKS, RECIPES
from training.models import Dataset, DatasetImage, Evaluation, Run, Split, Study
from training.models.runs import DEVICES


def _key(kind: Any, **options: Any) -> Any:
    """Make a field that names a row of this table by its id."""
    return serializers.PrimaryKeyRelatedField(
        queryset=kind.objects.all(), pk_field=serializers.IntegerField(), **options
    )


def _seed() -> serializers.IntegerField:
    return serializers.IntegerField(min_value=0, max_value=2**31, default=0)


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
    gallery = _key(NamedGallery, required=False)


class SplitSerializer(serializers.Serializer):
    """The shares into which a data set is split."""

    validation = serializers.IntegerField(
        min_value=0, max_value=100, default=15, help_text="Percent."
    )
    test = serializers.IntegerField(min_value=0, max_value=100, default=15, help_text="Percent.")
    seed = _seed()


class BuildSerializer(serializers.Serializer):
    """The size of the two disguised sets."""

    size = serializers.IntegerField(min_value=20, max_value=20_000, default=2000)
    seed = _seed()


class ImageSerializer(WithKeypointsSerializer):
    """One face of a data set. `doubt` is the uncertainty of the model that labelled it."""

    doubt = serializers.FloatField(source="uncertainty", read_only=True)

    class Meta:
        model = DatasetImage
        read_only_fields = ["dataset", "name", "width", "height", "labels", "doubt", "split"]
        fields = ["id", *read_only_fields, "person", "disguise", "background", "keypoints"]


class LaunchSerializer(serializers.Serializer):
    """The data, recipe and settings of a new run."""

    dataset = _key(Dataset)
    recipe = serializers.ChoiceField(list(RECIPES))
    start_from = _key(ModelVersion, required=False, allow_null=True)
    extra = _key(Dataset, required=False, allow_null=True)
    device = serializers.ChoiceField(DEVICES, default="auto")
    name = serializers.CharField(max_length=200, required=False)
    architecture = serializers.ChoiceField(list(NETWORKS), required=False)
    width = serializers.FloatField(required=False)
    epochs = serializers.FloatField(required=False)
    minutes = serializers.FloatField(required=False)
    batch = serializers.IntegerField(required=False)
    rate = serializers.FloatField(required=False)
    seed = serializers.IntegerField(required=False)


class EstimateSerializer(serializers.Serializer):
    """How long a run would take."""

    minutes = serializers.FloatField()
    measured = serializers.BooleanField(
        help_text="From an earlier run here, rather than from a typical CPU."
    )


class RunSerializer(serializers.ModelSerializer):
    """A training run, with its history and log."""

    job = JobSerializer()

    class Meta:
        model = Run
        exclude = ["images", "checkpoint"]


class EvaluationSerializer(serializers.ModelSerializer):
    """A keypoint evaluation. Its job fills in `summary` and `worst`."""

    model = _key(ModelVersion)
    dataset = _key(Dataset)
    split = serializers.ChoiceField(
        Split.choices, default="test", allow_blank=True, help_text="Empty for all images."
    )
    job = JobSerializer(read_only=True)
    worst: Any = serializers.SlugRelatedField("image_id", many=True, read_only=True)

    class Meta:
        model = Evaluation
        fields = ["id", "model", "dataset", "split", "job", "summary", "worst", "created"]
        read_only_fields = ["summary"]


class StudySerializer(serializers.ModelSerializer):
    """An identification study. Its job fills in `summary`."""

    dataset = _key(Dataset)
    per_disguise = serializers.IntegerField(min_value=0, max_value=5000, default=50)
    job = JobSerializer(read_only=True)

    class Meta:
        model = Study
        fields = ["id", "model", "dataset", "per_disguise", "job", "summary", "created"]
        read_only_fields = ["model", "summary"]


class ThresholdSerializer(serializers.Serializer):
    """The false-match rate whose threshold is to be used."""

    target = serializers.FloatField(
        allow_null=True, help_text="A false-match rate, or null for the default threshold."
    )


class ModelVersionSerializer(serializers.ModelSerializer):
    """A keypoint model, with its card."""

    in_service = serializers.SerializerMethodField()

    class Meta:
        model = ModelVersion
        fields = ["id", "name", "sha256", "card", "shipped", "in_service", "created"]

    def get_in_service(self, model: ModelVersion) -> bool:
        """Tell whether searches use this model."""
        return model.index_set.filter(servingstate__isnull=False).exists()


class ModelUploadSerializer(WaitSerializer):
    """A model's file to upload."""

    file = serializers.FileField()
    name = serializers.CharField(max_length=200, required=False)
