from typing import Any

from django.urls import URLPattern, path
from rest_framework.routers import SimpleRouter

from accounts.access import View, requires
from accounts.models import Role
from training.api import views as api
from training.models import Evaluation, Study
from training.views import datasets, results, runs, versions

router = SimpleRouter()
router.register("datasets", api.DatasetViewSet)
router.register("images", api.ImageViewSet, basename="image")
router.register("runs", api.RunViewSet)
router.register("evaluations", api.EvaluationViewSet)
router.register("studies", api.StudyViewSet)
router.register("models", api.ModelViewSet)


def page(route: str, view: View, name: str, **arguments: Any) -> URLPattern:
    return path(f"training/{route}", requires(Role.TRAINER)(view), arguments, name)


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
    page("images/<int:pk>/", datasets.image, "image"),
    page("images/<int:pk>/file", datasets.image_file, "image-file"),
    page("images/<int:pk>/tag/", datasets.tag, "image-tag"),
    page("images/<int:pk>/delete/", datasets.delete_image, "image-delete"),
    page("runs/", runs.index, "runs"),
    page("runs/new/", runs.new, "run-new"),
    page("runs/estimate/", runs.estimate, "run-estimate"),
    page("runs/<slug:curve>.svg", runs.chart, "run-chart"),
    page("runs/<int:pk>/", runs.detail, "run"),
    page("runs/<int:pk>/previews/<int:number>.jpg", runs.preview, "run-preview"),
    page("runs/<int:pk>/resume/", runs.resume, "run-resume"),
    page("runs/<int:pk>/delete/", runs.delete, "run-delete"),
    page("evaluations/", results.evaluations, "evaluations"),
    page("evaluations/new/", results.new_evaluation, "evaluation-new"),
    page("evaluations/accuracy-<int:point>.svg", results.evaluation_chart, "evaluation-chart"),
    page("evaluations/<slug:key>.csv", results.evaluation_table, "evaluation-table"),
    page("evaluations/<int:pk>/", results.evaluation, "evaluation"),
    page(
        "evaluations/<int:pk>/delete/",
        results.delete,
        "evaluation-delete",
        kind=Evaluation,
        then="evaluations",
    ),
    page("studies/", results.studies, "studies"),
    page("studies/new/", results.new_study, "study-new"),
    page("studies/<int:pk>/", results.study, "study"),
    page("studies/<int:pk>/<str:method>.svg", results.study_chart, "study-chart"),
    page("studies/<int:pk>/<slug:key>.csv", results.study_table, "study-table"),
    path(
        "training/studies/<int:pk>/threshold/",
        requires(Role.ADMINISTRATOR)(results.study_threshold),
        name="threshold",
    ),
    page("studies/<int:pk>/delete/", results.delete, "study-delete", kind=Study, then="studies"),
    page("models/", versions.index, "models"),
    page("models/upload/", versions.upload, "model-upload"),
    page("models/<int:pk>/", versions.detail, "model"),
    page("models/<int:pk>/activate/", versions.activate, "model-activate"),
    page("models/<int:pk>/model.safetensors", versions.download, "model-download"),
    page("models/<int:pk>/model.onnx", versions.onnx, "model-onnx"),
    page("models/<int:pk>/delete/", versions.delete, "model-delete"),
]
