"""The addresses of the training pages and of their API."""

from django.urls import URLPattern, path
from rest_framework.routers import SimpleRouter

from accounts.access import View, requires
from accounts.models import Role
from training.api.datasets import DatasetViewSet, ImageViewSet
from training.api.results import EvaluationViewSet, StudyViewSet
from training.api.runs import RunViewSet
from training.api.versions import ModelVersionViewSet
from training.views import datasets, evaluations, images, runs, studies, versions

router = SimpleRouter()
router.register("datasets", DatasetViewSet)
router.register("images", ImageViewSet, basename="image")
router.register("runs", RunViewSet)
router.register("evaluations", EvaluationViewSet)
router.register("studies", StudyViewSet)
router.register("models", ModelVersionViewSet)


def page(route: str, view: View, name: str, role: Role = Role.TRAINER) -> URLPattern:
    """Route a page under training/, for users of this role or above."""
    return path(f"training/{route}", requires(role)(view), name=name)


urlpatterns = [
    page("", datasets.index, "datasets"),
    page("datasets/import/", datasets.new, "dataset-new"),
    page("datasets/from-gallery/", datasets.from_gallery, "dataset-from-gallery"),
    page("datasets/<int:pk>/", datasets.detail, "dataset"),
    page("datasets/<int:pk>/tag/", datasets.tag_all, "dataset-tag"),
    page("datasets/<int:pk>/split/", datasets.split, "dataset-split"),
    page("datasets/<int:pk>/disguise/", datasets.build, "dataset-build"),
    page("datasets/<int:pk>/annotate/", datasets.annotate, "dataset-annotate"),
    page("datasets/<int:pk>/export.zip", datasets.export, "dataset-export"),
    page("datasets/<int:pk>/delete/", datasets.delete, "dataset-delete"),
    page("images/<int:pk>/", images.annotate, "image"),
    page("images/<int:pk>/file", images.file, "image-file"),
    page("images/<int:pk>/tag/", images.tag, "image-tag"),
    page("images/<int:pk>/delete/", images.delete, "image-delete"),
    page("runs/", runs.index, "runs"),
    page("runs/new/", runs.new, "run-new"),
    page("runs/estimate/", runs.estimate, "run-estimate"),
    page("runs/<slug:curve>.svg", runs.chart, "run-chart"),
    page("runs/<int:pk>/", runs.detail, "run"),
    page("runs/<int:pk>/previews/<int:number>.jpg", runs.preview, "run-preview"),
    page("runs/<int:pk>/resume/", runs.resume, "run-resume"),
    page("runs/<int:pk>/delete/", runs.delete, "run-delete"),
    page("evaluations/", evaluations.index, "evaluations"),
    page("evaluations/new/", evaluations.new, "evaluation-new"),
    page("evaluations/accuracy-<int:point>.svg", evaluations.chart, "evaluation-chart"),
    page("evaluations/<slug:key>.csv", evaluations.table, "evaluation-table"),
    page("evaluations/<int:pk>/", evaluations.detail, "evaluation"),
    page("evaluations/<int:pk>/delete/", evaluations.delete, "evaluation-delete"),
    page("studies/", studies.index, "studies"),
    page("studies/new/", studies.new, "study-new"),
    page("studies/<int:pk>/", studies.detail, "study"),
    page("studies/<int:pk>/<str:method>.svg", studies.chart, "study-chart"),
    page("studies/<int:pk>/<slug:key>.csv", studies.table, "study-table"),
    page("studies/<int:pk>/threshold/", studies.set_threshold, "threshold", Role.ADMINISTRATOR),
    page("studies/<int:pk>/delete/", studies.delete, "study-delete"),
    page("models/", versions.index, "models"),
    page("models/upload/", versions.upload, "model-upload"),
    page("models/<int:pk>/", versions.detail, "model"),
    page("models/<int:pk>/activate/", versions.activate, "model-activate"),
    page("models/<int:pk>/model.safetensors", versions.download, "model-download"),
    page("models/<int:pk>/model.onnx", versions.onnx, "model-onnx"),
    page("models/<int:pk>/delete/", versions.delete, "model-delete"),
]
