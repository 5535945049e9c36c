"""The table that follows each uploaded file through its enrolment."""

from django.db import models
from django.urls import reverse

from dfi_web.common.storage import RandomName
from identification.models.imports import ImportEntry
from identification.models.subjects import Photo, Subject


class EnrolmentState(models.TextChoices):
    """What became of a file, or which question about it is open."""

    WAITING = "waiting", "Waiting"
    ENROLLED = "enrolled", "Enrolled"
    WHICH_FACE = "which_face", "Which face?"
    LOOKS_LIKE_ANOTHER = "looks_like_another", "Looks like another subject"
    UNLIKE_SUBJECT = "unlike_subject", "Unlike their other photos"
    DUPLICATE = "duplicate", "Already enrolled"
    REFUSED = "refused", "Not enrolled"


QUESTIONS = (
    EnrolmentState.WHICH_FACE,
    EnrolmentState.LOOKS_LIKE_ANOTHER,
    EnrolmentState.UNLIKE_SUBJECT,
)


class Enrolment(models.Model):
    """One file on its way to becoming a subject's photo, and the report of how that went."""

    job = models.ForeignKey("jobs.Job", models.CASCADE, related_name="enrolments")
    answer_job = models.ForeignKey("jobs.Job", models.SET_NULL, null=True, related_name="+")
    entry = models.ForeignKey(ImportEntry, models.CASCADE, null=True, related_name="enrolments")
    subject = models.ForeignKey(Subject, models.CASCADE, null=True, related_name="enrolments")
    file = models.CharField(max_length=500)
    sha256 = models.CharField(max_length=64, blank=True)
    disguise = models.CharField(max_length=20, blank=True)
    state = models.CharField(
        max_length=20, choices=EnrolmentState, default=EnrolmentState.WAITING, db_index=True
    )
    message = models.TextField(blank=True)
    photo = models.ForeignKey(Photo, models.SET_NULL, null=True)
    # While a question is open: the photo, its faces to choose from, and whom it resembles.
    image = models.FileField(upload_to=RandomName("questions", ".jpg"), blank=True)
    width = models.PositiveIntegerField(default=0)
    height = models.PositiveIntegerField(default=0)
    faces = models.JSONField(default=list)  # the box, points and hidden flags of each
    resembles = models.ForeignKey(Subject, models.SET_NULL, null=True, related_name="+")
    confirmed = models.BooleanField(default=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return self.file

    def forget_question(self) -> None:
        """Drop what was kept for a question. Saving then deletes the photo's file."""
        self.image = ""
        self.faces = []
        self.resembles = None

    @property
    def is_question(self) -> bool:
        """Whether a person must answer before the photo can be enrolled."""
        return self.state in QUESTIONS

    @property
    def asks_which_face(self) -> bool:
        """Whether the open question is which of several faces to enrol."""
        return self.state == EnrolmentState.WHICH_FACE

    @property
    def face_choices(self) -> list[Photo]:
        """The faces to choose from, as unsaved photos that an overlay can draw."""
        return [Photo(points=face["points"], hidden=face["hidden"]) for face in self.faces]

    @property
    def image_url(self) -> str:
        """The address of the photo that the open question is about."""
        return reverse("enrolment-image", args=[self.pk])
