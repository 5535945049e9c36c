"""The tables of keypoint models, their indexes and what is in service."""

from django.conf import settings
from django.db import models
from django.urls import reverse

from dfi_web.common.storage import RandomName
from identification.models.keypoints import WithKeypoints
from identification.models.subjects import Photo


class ModelVersion(models.Model):
    """A keypoint model. Its file never changes."""

    name = models.CharField(max_length=200)
    file = models.FileField(upload_to=RandomName("models", ".safetensors"))
    sha256 = models.CharField(max_length=64, unique=True)
    card = models.JSONField()
    shipped = models.BooleanField(default=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        """Return the address of the model's page."""
        return reverse("model", args=[self.pk])


class Index(models.Model):
    """A keypoint model, a recogniser and their calibration, with every photo's template."""

    model = models.ForeignKey(ModelVersion, models.PROTECT)
    recogniser = models.CharField(max_length=64, blank=True)  # none means star-net only
    calibration = models.FileField(upload_to=RandomName("models", ".safetensors"), blank=True)
    calibration_note = models.TextField(blank=True)
    pinned = models.BooleanField(default=False)  # an upgrade does not replace its model
    converted = models.BooleanField(default=False)  # its templates were made by release 0.1.0
    margin = models.FloatField(default=0)  # added to the match threshold, from a study
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True)  # which builds it

    def __str__(self) -> str:
        return f"Index {self.pk}"


class StoredTemplate(WithKeypoints):
    """A photo's keypoints and vectors, as the models of one index made them."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="templates")
    index = models.ForeignKey(Index, models.CASCADE, related_name="templates")
    vectors = models.BinaryField()  # see Template.pack; empty without a recogniser

    class Meta:
        constraints = [models.UniqueConstraint(fields=["index", "photo"], name="one_template")]

    def __str__(self) -> str:
        return f"Template {self.pk}"


class ServingState(models.Model):
    """One row: what is in service. Whoever changes the gallery or the model locks it."""

    index = models.ForeignKey(Index, models.PROTECT)
    previous = models.ForeignKey(ModelVersion, models.SET_NULL, null=True)
    revision = models.BigIntegerField(default=0)

    def __str__(self) -> str:
        return f"Revision {self.revision}"


class SubjectChange(models.Model):
    """When a subject last changed or was erased, so that workers reload that subject alone."""

    subject = models.BigIntegerField(primary_key=True)
    revision = models.BigIntegerField(db_index=True)

    def __str__(self) -> str:
        return f"Subject {self.subject} at revision {self.revision}"
