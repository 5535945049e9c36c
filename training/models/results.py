"""What is derived from a model: its evaluations, its studies and its ONNX export."""

from django.db import models
from django.urls import reverse

from dfi_web.common.storage import RandomName
from identification.models import ModelVersion, WithKeypoints
from training.engine.evaluation.summaries import EvaluationSummary, StudySummary
from training.models.datasets import Dataset, DatasetImage, Split


class Measurement(models.Model):
    """A model measured on a data set by a job, which fills in `summary`."""

    model = models.ForeignKey(ModelVersion, models.CASCADE)
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True)
    dataset_name = models.CharField(max_length=200)
    job = models.ForeignKey("jobs.Job", models.PROTECT, related_name="+")
    summary = models.JSONField(default=dict)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"{self.model} on {self.dataset_name}"


class Evaluation(Measurement):
    """How close a model's keypoints come to a data set's confirmed ones."""

    split = models.CharField(max_length=10, choices=Split, blank=True)  # none: all images

    def get_absolute_url(self) -> str:
        """Return the address of its page."""
        return reverse("evaluation", args=[self.pk])

    @property
    def figures(self) -> EvaluationSummary | None:
        """The stored summary, or None until the job has written it."""
        return EvaluationSummary.from_dict(self.summary) if self.summary else None


class WorstImage(WithKeypoints):
    """What the model found in one of an evaluation's worst images."""

    evaluation = models.ForeignKey(Evaluation, models.CASCADE, related_name="worst")
    image = models.ForeignKey(DatasetImage, models.CASCADE, related_name="+")
    error = models.FloatField(null=True)  # none: the face was missed

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Worst image {self.pk}"


class Study(Measurement):
    """How often the right person is found among a data set's people."""

    per_disguise = models.PositiveIntegerField()

    def get_absolute_url(self) -> str:
        """Return the address of its page."""
        return reverse("study", args=[self.pk])

    @property
    def figures(self) -> StudySummary | None:
        """The stored summary, or None until the job has written it."""
        return StudySummary.from_dict(self.summary) if self.summary else None


class OnnxExport(models.Model):
    """A model's network as an ONNX file."""

    model = models.OneToOneField(ModelVersion, models.CASCADE, related_name="onnx")
    file = models.FileField(upload_to=RandomName("models", ".onnx"))

    def __str__(self) -> str:
        return f"{self.model} as ONNX"
