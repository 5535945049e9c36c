from typing import Self

from django.db import models
from django.db.models.fields.files import FieldFile
from django.urls import reverse

from dfi_web.common.storage import RandomName
from identification.models import Photo, Subject, WithKeypoints


class Split(models.TextChoices):
    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class LabelStatus(models.TextChoices):
    NONE = "none", "No points"
    MODEL = "model", "Model-labelled"
    CONFIRMED = "confirmed", "Confirmed"


class Dataset(models.Model):
    name = models.CharField(max_length=200)
    licence = models.CharField(max_length=300, blank=True)  # models trained on it carry this
    job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")  # fills it
    skipped = models.JSONField(default=list)  # pairs of a file and the reason
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("dataset", args=[self.pk])


class DatasetImageQuerySet(models.QuerySet["DatasetImage"]):
    def permitted(self) -> Self:
        """Leaves out what came from a subject who no longer agrees to training."""
        willing = Subject.objects.consenting().filter(may_train=True)
        return self.filter(
            models.Q(photo=None) | models.Q(photo__subject__in=willing)
        ).select_related("photo")

    def labelled(self) -> Self:
        return self.exclude(labels=LabelStatus.NONE)

    def confirmed(self) -> Self:
        return self.filter(labels=LabelStatus.CONFIRMED)


class DatasetImage(WithKeypoints):
    """One face. If it comes from a subject's photo, it is deleted with that photo."""

    dataset = models.ForeignKey(Dataset, models.CASCADE, related_name="images")
    name = models.CharField(max_length=500)
    file = models.FileField(upload_to=RandomName("datasets"), blank=True)  # none: the photo's own
    photo = models.ForeignKey(Photo, models.CASCADE, null=True, related_name="+")
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    labels = models.CharField(max_length=10, choices=LabelStatus)
    landmarks = models.JSONField(default=list)  # iBUG's 68, while they agree with the points
    uncertainty = models.FloatField(default=0)  # of the model that labelled it
    person = models.CharField(max_length=200, blank=True)
    disguise = models.CharField(max_length=100, blank=True)
    background = models.CharField(max_length=100, blank=True)
    group = models.CharField(max_length=600)  # what must stay in one split
    split = models.CharField(max_length=10, choices=Split, blank=True)

    objects = DatasetImageQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.CheckConstraint(
                condition=~models.Q(split=Split.TEST) | models.Q(labels=LabelStatus.CONFIRMED),
                name="only_confirmed_points_test",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("image", args=[self.pk])

    @property
    def stored(self) -> FieldFile:
        return self.photo.image if self.photo and not self.file else self.file

    @property
    def is_png(self) -> bool:
        return self.name.lower().endswith(".png")

    @property
    def image_url(self) -> str:
        return reverse("image-file", args=[self.pk])
