"""Training runs and their previews."""

from django.db import models
from django.urls import reverse

from dfi_web.common.storage import RandomName
from identification.models import ModelVersion
from training.engine.train.history import HistoryRow
from training.engine.train.recipes import RECIPES, Recipe
from training.models.datasets import Dataset, DatasetImage

DEVICES = [("auto", "CUDA if present, else CPU"), ("cpu", "CPU"), ("cuda", "CUDA")]


class Run(models.Model):
    """The training of one model on a data set, which may take several jobs."""

    name = models.CharField(max_length=200)
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="runs")
    recipe = models.CharField(max_length=40)
    settings = models.JSONField(default=dict)  # where they differ from the recipe's
    start_from = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    device = models.CharField(max_length=10, choices=DEVICES)
    images = models.JSONField()  # the keys of the "train" and "validation" images, fixed at launch
    job = models.ForeignKey("jobs.Job", models.PROTECT, related_name="+")  # the latest
    history = models.JSONField(default=list)  # of HistoryRow
    status = models.JSONField(default=dict)  # a RunStatus, once it has started
    log = models.TextField(blank=True)
    checkpoint = models.FileField(upload_to=RandomName("checkpoints", ".pt"), blank=True)
    model = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="runs")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        """Return the address of its page."""
        return reverse("run", args=[self.pk])

    @property
    def effective_recipe(self) -> Recipe:
        """The named recipe with this run's settings applied."""
        return RECIPES[self.recipe].changed(**self.settings)

    @property
    def history_rows(self) -> list[HistoryRow]:
        """The figures at each checkpoint."""
        return [HistoryRow(**row) for row in self.history]

    @property
    def latest(self) -> HistoryRow | None:
        """The figures at the last checkpoint, if there has been one."""
        return HistoryRow(**self.history[-1]) if self.history else None

    @property
    def can_resume(self) -> bool:
        """Whether it stopped before its end."""
        return self.job.state in {"cancelled", "failed"}


class Preview(models.Model):
    """A validation face with the run's latest points and heat-maps."""

    run = models.ForeignKey(Run, models.CASCADE, related_name="previews")
    image = models.ForeignKey(DatasetImage, models.CASCADE, related_name="+")
    file = models.FileField(upload_to=RandomName("previews", ".jpg"))

    class Meta:
        ordering = ["pk"]

    def __str__(self) -> str:
        return f"Preview {self.pk}"
