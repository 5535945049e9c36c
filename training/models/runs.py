from django.db import models
from django.urls import reverse

from dfi_web.common.storage import RandomName
from identification.models import ModelVersion
from training.engine.train.recipes import RECIPES, Recipe
from training.models.datasets import Dataset, DatasetImage

DEVICES = [("auto", "CUDA if present, else CPU"), ("cpu", "CPU"), ("cuda", "CUDA")]


class Run(models.Model):
    name = models.CharField(max_length=200)
    dataset = models.ForeignKey(Dataset, models.SET_NULL, null=True, related_name="runs")
    recipe = models.CharField(max_length=40)
    settings = models.JSONField(default=dict)  # where they differ from the recipe's
    start_from = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="+")
    device = models.CharField(max_length=10, choices=DEVICES)
    images = models.JSONField()  # the keys of the "train" and "validation" images, fixed at launch
    job = models.ForeignKey("jobs.Job", models.PROTECT, related_name="+")  # the latest
    history = models.JSONField(default=list)
    status = models.JSONField(default=dict)
    log = models.TextField(blank=True)
    checkpoint = models.FileField(upload_to=RandomName("checkpoints", ".pt"), blank=True)
    model = models.ForeignKey(ModelVersion, models.SET_NULL, null=True, related_name="runs")
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("run", args=[self.pk])

    @property
    def plan(self) -> Recipe:
        return RECIPES[self.recipe].changed(**self.settings)

    @property
    def can_resume(self) -> bool:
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
