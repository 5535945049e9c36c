"""The tables of searches, the faces found in them and each face's candidates."""

from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q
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
        """Return the address of the result's page."""
        return reverse("search", args=[self.pk])

    @property
    def image_url(self) -> str:
        """The address of the stored probe."""
        return reverse("search-image", args=[self.pk])

    @property
    def main_face(self) -> "ProbeFace | None":
        """The first face that was found, which stands for the search in lists."""
        return next(iter(self.faces.all()), None)  # `first` would bypass a prefetch

    @property
    def problem(self) -> str:
        """Why the search has no result, if it failed or its job ended early."""
        return self.error if self.finished else self.job.why_unfinished


class ProbeFace(WithKeypoints):
    """A face found in a search's probe, with the decision on it."""

    search = models.ForeignKey(Search, models.CASCADE, related_name="faces")
    box = models.JSONField()
    decision = models.CharField(max_length=10, choices=DECISIONS)
    reason = models.TextField(blank=True)
    # As in the library's Judgement. They are empty where no score could give a match.
    review_threshold = models.FloatField(null=True)
    match_threshold = models.FloatField(null=True)
    allowance = models.FloatField(null=True)

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Face {self.pk}"

    @property
    def best(self) -> "StoredCandidate | None":
        """The highest-ranked candidate that has not been erased."""
        return next(iter(self.candidates.all()), None)  # `first` would bypass a prefetch

    @property
    def matched(self) -> "StoredCandidate | None":
        """The candidate that the search matched, whatever a person has said since."""
        best = self.best
        if self.decision == "match" and best and best.rank == 1:
            return best
        return None

    @property
    def confirmed(self) -> "StoredCandidate | None":
        """The candidate that a person confirmed."""
        for candidate in self.candidates.all():
            if candidate.is_confirmed:
                return candidate
        return None

    @property
    def headline(self) -> str:
        """Who this is in a few words, counting a person's verdict above the decision."""
        if self.confirmed:
            return f"{self.confirmed.subject}, confirmed"
        if self.matched:
            return "Match rejected" if self.matched.verdict else str(self.matched.subject)
        if self.decision == "review":
            return "Needs a person's eye"
        return "Nobody enrolled fits"

    @property
    def occluded_parts(self) -> str:
        """The covered parts of the face, in words."""
        return " and ".join(self.occlusion.parts) or "nothing"


class Verdict(models.TextChoices):
    """What a person made of a candidate."""

    CONFIRMED = "confirmed"
    REJECTED = "rejected"


class CandidateQuerySet(models.QuerySet["StoredCandidate"]):
    """Candidates, with the rule for when a probe names a subject."""

    def named(self) -> Self:
        """Keep the candidates that a search matched or a person confirmed."""
        return self.filter(Q(rank=1, face__decision="match") | Q(verdict=Verdict.CONFIRMED))


class StoredCandidate(WithKeypoints):
    """A subject ranked for a face. Its points are those that its photo had at the time."""

    face = models.ForeignKey(ProbeFace, models.CASCADE, related_name="candidates")
    subject = models.ForeignKey(Subject, models.CASCADE, related_name="candidates")
    photo = models.ForeignKey(Photo, models.SET_NULL, null=True)
    rank = models.PositiveSmallIntegerField()
    score = models.FloatField()
    tau = models.FloatField()
    verdict = models.CharField(max_length=10, choices=Verdict, blank=True)

    objects = CandidateQuerySet.as_manager()

    class Meta:
        ordering = ["rank"]

    def __str__(self) -> str:
        return f"Candidate {self.pk}"

    @property
    def is_confirmed(self) -> bool:
        """Whether a person has confirmed that the face is this subject's."""
        return self.verdict == Verdict.CONFIRMED
