from django.conf import settings
from django.db import models
from django.urls import reverse

from dfi_web.common.storage import RandomName
from identification.models.keypoints import WithKeypoints
from identification.models.subjects import Photo, Subject

METHODS = [("appearance", "Appearance"), ("star-net", "Star-net")]
DECISIONS = [("match", "Match"), ("review", "Review"), ("no_match", "No match")]


class Search(models.Model):
    """One probe. Its faces' vectors are never stored."""

    job = models.ForeignKey("jobs.Job", models.CASCADE, related_name="searches")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True)
    file = models.CharField(max_length=500)
    gallery = models.CharField(max_length=200, blank=True)  # its name at the time
    method = models.CharField(max_length=20, choices=METHODS)
    model = models.CharField(max_length=200, blank=True)
    notice = models.TextField(blank=True)
    finished = models.BooleanField(default=False)
    error = models.TextField(blank=True)
    image = models.FileField(upload_to=RandomName("probes", ".jpg"), blank=True)  # may be reduced
    width = models.PositiveIntegerField(default=0)  # of the upright original, as all points are
    height = models.PositiveIntegerField(default=0)
    frames = models.PositiveIntegerField(default=1)
    created = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.file

    def get_absolute_url(self) -> str:
        return reverse("search", args=[self.pk])

    @property
    def image_url(self) -> str:
        return reverse("search-image", args=[self.pk])

    @property
    def problem(self) -> str:
        return self.error if self.finished else self.job.why_unfinished


class ProbeFace(WithKeypoints):
    search = models.ForeignKey(Search, models.CASCADE, related_name="faces")
    box = models.JSONField()
    decision = models.CharField(max_length=10, choices=DECISIONS)
    reason = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Face {self.pk}"

    @property
    def matched(self) -> "StoredCandidate | None":
        best = next(iter(self.candidates.all()), None)
        return best if best and self.decision == "match" and best.rank == 1 else None

    @property
    def confirmed(self) -> "StoredCandidate | None":
        return next(
            (one for one in self.candidates.all() if one.verdict == Verdict.CONFIRMED), None
        )


class Verdict(models.TextChoices):
    CONFIRMED = "confirmed"
    REJECTED = "rejected"


class StoredCandidate(WithKeypoints):
    """Its points are those that its photo had at the time of the search."""

    face = models.ForeignKey(ProbeFace, models.CASCADE, related_name="candidates")
    subject = models.ForeignKey(Subject, models.CASCADE, related_name="candidates")
    photo = models.ForeignKey(Photo, models.SET_NULL, null=True)
    rank = models.PositiveSmallIntegerField()
    score = models.FloatField()
    tau = models.FloatField()
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)

    class Meta:
        ordering = ["rank"]

    def __str__(self) -> str:
        return f"Candidate {self.pk}"
