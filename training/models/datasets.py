"""Data sets and their images."""

import copy
from typing import Self

from django.conf import settings
from django.db import models
from django.db.models.fields.files import FieldFile
from django.urls import reverse

from dfi.keypoints.points import Array
from dfi_web.common.storage import RandomName
from identification.models import Photo, Subject, WithKeypoints
from identification.models.keypoints import keypoint_fields
from training.engine.data import selection

ANNOTATION_FIELDS = ("points", "hidden", "landmarks", "labels")


class Split(models.TextChoices):
    """The part of a data set that an image belongs to."""

    TRAIN = selection.TRAIN
    VALIDATION = selection.VALIDATION
    TEST = selection.TEST


class StudyRole(models.TextChoices):
    """What a study does with an image: enrol it, or search with it."""

    GALLERY = "gallery"
    PROBE = "probe"


class LabelStatus(models.TextChoices):
    """Whether an image has points, and who placed them."""

    NONE = "none", "No points"
    MODEL = "model", "Model-labelled"
    CONFIRMED = "confirmed", "Confirmed"


class Dataset(models.Model):
    """A named set of face images to train or measure on."""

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
        """Return the address of its page."""
        return reverse("dataset", args=[self.pk])

    @property
    def withdrawn_count(self) -> int:
        """How many of its images are left out, because their subjects no longer agree."""
        return DatasetImage.objects.filter(dataset=self).withdrawn().count()


class DatasetImageQuerySet(models.QuerySet["DatasetImage"]):
    """The rules of which images may be used for what."""

    def permitted(self) -> Self:
        """Leave out what came from a subject who no longer agrees to training."""
        allowed = models.Q(photo=None) | models.Q(photo__subject__in=Subject.objects.trainable())
        return self.filter(allowed).select_related("photo")

    def withdrawn(self) -> Self:
        """Keep what `permitted` leaves out."""
        return self.exclude(photo=None).exclude(photo__subject__in=Subject.objects.trainable())

    def labelled(self) -> Self:
        """Keep the images that have points, confirmed or model-labelled."""
        return self.exclude(labels=LabelStatus.NONE)


class DatasetImage(WithKeypoints):
    """One face of a data set. If it comes from a subject's photo, it is deleted with that photo."""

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
    role = models.CharField(max_length=10, choices=StudyRole, blank=True)  # none: a study chooses
    tags = models.JSONField(default=dict, blank=True)  # free ones: a text for each name
    original = models.JSONField(default=dict)  # its ANNOTATION_FIELDS before their first change
    annotator = models.ForeignKey(  # who changed them last
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    held_by = models.ForeignKey(  # who has it open
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+"
    )
    held_until = models.DateTimeField(null=True)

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
        """Return the address of its page in the annotation tool."""
        return reverse("image", args=[self.pk])

    def set_keypoints(self, points: Array, hidden: Array | None) -> None:
        """Set the points and their hidden flags from arrays, without saving."""
        fields = keypoint_fields(points, hidden)
        self.points = fields["points"]
        self.hidden = fields["hidden"]

    def move_to(self, split: str) -> None:
        """Set the split, without saving. Unconfirmed points get none in place of test."""
        self.split = selection.allowed(split, self)

    @property
    def is_confirmed(self) -> bool:
        """Whether a person made or checked its points."""
        return self.labels == LabelStatus.CONFIRMED

    @property
    def revision(self) -> str:
        """A token that changes whenever its points or their status do."""
        return self.revision_with(self.labels)

    @property
    def as_it_came(self) -> Self:
        """A copy, not to be saved, with the points and the status that it had at first."""
        first = copy.copy(self)
        for name, value in self.original.items():
            setattr(first, name, value)
        return first

    @property
    def caption(self) -> str:
        """Its split, role, disguise and background, as far as it has them."""
        return " · ".join(filter(None, (self.split, self.role, self.disguise, self.background)))

    @property
    def stored(self) -> FieldFile:
        """The file that holds its pixels: its own, or else the subject's photo."""
        return self.photo.image if self.photo and not self.file else self.file

    @property
    def is_png(self) -> bool:
        """Whether its file is a PNG. All others are stored as JPEG."""
        return self.name.lower().endswith(".png")

    @property
    def image_url(self) -> str:
        """The address of its pixels."""
        return reverse("image-file", args=[self.pk])
