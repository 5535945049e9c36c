from datetime import date, timedelta
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from dfi.keypoints.crops import CropBox
from dfi_web.common.storage import RandomName
from identification.models.keypoints import WithKeypoints

DISGUISES = [
    ("none", "None"),
    *((name, name.capitalize()) for name in ("mask", "sunglasses", "cap", "scarf", "beard")),
    ("several", "Several"),
    ("other", "Other"),
]


class Named(models.Model):
    name = models.CharField(max_length=200)
    key = models.CharField(max_length=600, unique=True, editable=False)  # the name, folded
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["key"]

    def __str__(self) -> str:
        return self.name


class NamedGallery(Named):
    """A named group of subjects that a search can be limited to."""

    def get_absolute_url(self) -> str:
        return f"{reverse('subjects')}?gallery={self.pk}"


class SubjectQuerySet(models.QuerySet["Subject"]):
    def consenting(self) -> Self:
        return self.exclude(consent_ends__lte=timezone.now())


class Subject(Named):
    notes = models.TextField(blank=True, max_length=5000)
    galleries = models.ManyToManyField(NamedGallery, related_name="subjects", blank=True)
    consent_purpose = models.CharField(max_length=300)
    consent_given = models.DateField()
    consent_recorded_by = models.CharField(max_length=150)
    consent_ends = models.DateTimeField(null=True, blank=True, db_index=True)
    may_train = models.BooleanField(default=False)

    objects = SubjectQuerySet.as_manager()

    def get_absolute_url(self) -> str:
        return reverse("subject", args=[self.pk])

    @property
    def consent_ended(self) -> bool:
        return self.consent_ends is not None and self.consent_ends <= timezone.now()

    @property
    def consent_until(self) -> date | None:
        """The last whole day of consent."""
        return timezone.localdate(self.consent_ends) - timedelta(1) if self.consent_ends else None


class PhotoQuerySet(models.QuerySet["Photo"]):
    def consenting(self) -> Self:
        """By a join: as a subquery, `Subject`'s would go through every subject."""
        return self.exclude(subject__consent_ends__lte=timezone.now())


class Photo(WithKeypoints):
    """One face cut from an upload, with no metadata. Its points are in the cut-out's pixels."""

    BOXES_ACROSS = 1.6  # the cut-out is a square around the face's box, this much larger

    subject = models.ForeignKey(Subject, models.CASCADE, related_name="photos")
    image = models.FileField(upload_to=RandomName("photos", ".jpg"))
    width = models.PositiveIntegerField()
    height = models.PositiveIntegerField()
    sha256 = models.CharField(max_length=64, db_index=True)  # of the upload
    disguise = models.CharField(max_length=20, choices=DISGUISES, default="none")
    faults = models.JSONField(default=list)
    corrected = models.BooleanField(default=False)  # a person placed the points; models keep them
    created = models.DateTimeField(auto_now_add=True)

    objects = PhotoQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Photo {self.pk}"

    @property
    def crop_box(self) -> CropBox:
        """Where the face is, whatever any keypoint model has made of it."""
        return CropBox(self.width / 2, 0.53 * self.height, 1.1 * self.width / self.BOXES_ACROSS)

    @property
    def image_url(self) -> str:
        return reverse("photo-image", args=[self.pk])
