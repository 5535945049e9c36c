"""The tables of subjects, their photos and their galleries."""

import hashlib
from datetime import date, timedelta
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from dfi.keypoints.crops import CropBox
from dfi_web.common.storage import RandomName
from identification.files import names
from identification.models.keypoints import WithKeypoints

DISGUISES = [
    ("none", "None"),
    *((name, name.capitalize()) for name in ("mask", "sunglasses", "cap", "scarf", "beard")),
    ("several", "Several"),
    ("other", "Other"),
]


class Named(models.Model):
    """A row with a name, which is compared by its key."""

    name = models.CharField(max_length=200)
    key = models.CharField(max_length=600, db_index=True, editable=False)  # see `names.key`
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
        ordering = ["key", "pk"]

    def __str__(self) -> str:
        return self.name


class NamedGallery(Named):
    """A named group of subjects that a search can be limited to."""

    key = models.CharField(max_length=600, unique=True, editable=False)

    def get_absolute_url(self) -> str:
        """Return the address of the list of its subjects."""
        return f"{reverse('subjects')}?gallery={self.pk}"


class SubjectQuerySet(models.QuerySet["Subject"]):
    """Subjects, with the rule of consent."""

    def consenting(self) -> Self:
        """Keep the subjects whose consent has not ended."""
        return self.exclude(consent_ends__lte=timezone.now())

    def ending_soon(self) -> Self:
        """Keep the subjects whose consent will run out within 30 days."""
        return self.consenting().filter(consent_ends__lte=timezone.now() + timedelta(days=30))

    def with_usable_photo_flag(self) -> Self:
        """Add `has_usable_photo`: whether any photo of theirs could give a match."""
        sound = models.Q(faults=[]) | models.Q(faults=["small"])  # which is advice, and no bar
        usable = Photo.objects.filter(sound, subject=models.OuterRef("pk"))
        return self.annotate(has_usable_photo=models.Exists(usable))

    def mark_namesakes(self, *keys: str) -> None:
        """Record whether these names are shared, after someone has taken or left them."""
        for key in set(keys):
            sharing = self.filter(key=key)
            is_shared = sharing.count() > 1
            sharing.exclude(has_namesake=is_shared).update(has_namesake=is_shared)

    def trainable(self) -> Self:
        """Keep the subjects whose photos may train models now."""
        return self.consenting().filter(may_train=True)

    def with_external_id(self, external_id: str) -> Self:
        """Keep the subject who has this id, whatever its case or spacing."""
        return self.filter(external_key=names.key(external_id))

    def called(self, text: str) -> Self:
        """Keep the subjects whose name or external id holds the text."""
        key = names.key(text)
        return self.filter(models.Q(key__contains=key) | models.Q(external_key__contains=key))


class Subject(Named):
    """A person who agreed to be recognised, with the record of that consent."""

    external_id = models.CharField(max_length=100, blank=True)  # an employee number, say
    external_key = models.CharField(
        max_length=300, unique=True, null=True, blank=True, editable=False
    )
    has_namesake = models.BooleanField(default=False, editable=False)
    notes = models.TextField(blank=True, max_length=5000)
    galleries = models.ManyToManyField(NamedGallery, related_name="subjects", blank=True)
    consent_purpose = models.TextField()  # after a merge, both
    consent_given = models.DateField()
    consent_recorded_by = models.CharField(max_length=150)
    consent_ends = models.DateTimeField(null=True, blank=True, db_index=True)
    may_train = models.BooleanField(default=False)

    objects = SubjectQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.name} ({self.distinction})" if self.distinction else self.name

    def get_absolute_url(self) -> str:
        """Return the address of the subject's page."""
        return reverse("subject", args=[self.pk])

    @property
    def distinction(self) -> str:
        """What tells this subject from others of their name: their id, or else their number."""
        return self.external_id or (f"subject {self.pk}" if self.has_namesake else "")

    @property
    def version(self) -> str:
        """A digest of their details and consent, by which a form shows what it was opened on."""
        details = [self.name, self.external_id, self.notes]
        galleries = sorted(gallery.pk for gallery in self.galleries.all())
        consent = [self.consent_purpose, self.consent_given, self.may_train, self.consent_ended]
        ends = self.consent_ends and self.consent_ends.timestamp()
        return hashlib.sha256(repr([details, galleries, consent, ends]).encode()).hexdigest()[:16]

    @property
    def consent_ended(self) -> bool:
        """Whether the consent has been withdrawn or has run out."""
        return self.consent_ends is not None and self.consent_ends <= timezone.now()

    @property
    def consent_until(self) -> date | None:
        """The last whole day of consent."""
        if self.consent_ends is None:
            return None
        return timezone.localdate(self.consent_ends) - timedelta(days=1)


class PhotoQuerySet(models.QuerySet["Photo"]):
    """Photos, with the rule of consent."""

    def consenting(self) -> Self:
        """Keep the photos of subjects whose consent has not ended.

        This is a join: `SubjectQuerySet.consenting` as a subquery would go through every subject.
        """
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
    def revision(self) -> str:
        """A token that changes whenever its points do, or whether they count as corrected."""
        return self.revision_with(self.corrected)

    @property
    def crop_box(self) -> CropBox:
        """Where the face is, whatever any keypoint model has made of it."""
        return CropBox(self.width / 2, 0.53 * self.height, 1.1 * self.width / self.BOXES_ACROSS)

    @property
    def image_url(self) -> str:
        """The address of the cut-out."""
        return reverse("photo-image", args=[self.pk])
