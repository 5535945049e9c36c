from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from accounts.models import Role
from dfi_web.common.api import ReadDeleteViewSet, file_schema, job_schema, valid
from dfi_web.common.pages import chosen, download
from dfi_web.jobs import services as jobs
from dfi_web.jobs.api import JobSerializer, WaitSerializer, job_response
from identification import editor, serving
from identification.models import ModelVersion
from training import responses
from training.api import serializers as shapes
from training.filters import ImageFilter
from training.models import Dataset, DatasetImage, Evaluation, Run, Study
from training.services import datasets, results, runs, versions

_SEVERAL = [
    OpenApiParameter(
        "id", int, many=True, required=True, description="Repeat it to compare several."
    )
]
_KEY = r"(?P<key>[a-z -]+)"


class _Training(ReadDeleteViewSet):
    read_role = write_role = Role.TRAINER

    def show(self, row: Any, status: int = 200) -> Response:
        return Response(self.get_serializer(self.get_queryset().get(pk=row.pk)).data, status)


class DatasetViewSet(_Training):
    queryset = Dataset.objects.select_related("job")
    serializer_class = shapes.DatasetSerializer

    @job_schema(shapes.DatasetImportSerializer, shapes.DatasetSerializer)
    @action(["post"], detail=False, url_path="import", parser_classes=[MultiPartParser])
    def import_zip(self, request: Request) -> Response:
        fields = valid(shapes.DatasetImportSerializer, request)
        wait = fields.pop("wait")
        dataset = datasets.import_from(actor(request), fields.pop("archive"), **fields)
        return self.show(
            dataset, 202 if dataset.job and jobs.wait(dataset.job, wait).is_open else 200
        )

    @extend_schema(request=shapes.FromGallerySerializer)
    @action(["post"], detail=False, url_path="from-gallery")
    def from_gallery(self, request: Request) -> Response:
        """Of the subjects whose consent covers training."""
        return self.show(
            datasets.from_gallery(actor(request), **valid(shapes.FromGallerySerializer, request))
        )

    @extend_schema(request=shapes.SplitSerializer)
    @action(["post"], detail=True)
    def split(self, request: Request, pk: str) -> Response:
        datasets.resplit(
            actor(request), self.get_object(), **valid(shapes.SplitSerializer, request)
        )
        return self.show(self.get_object())

    @extend_schema(
        request=shapes.BuildSerializer, responses={202: shapes.DatasetSerializer(many=True)}
    )
    @action(["post"], detail=True, pagination_class=None)
    def disguise(self, request: Request, pk: str) -> Response:
        """Build the paper's simple and complex sets from this one."""
        made = datasets.build_disguised(
            actor(request), self.get_object(), **valid(shapes.BuildSerializer, request)
        )
        return Response(self.get_serializer(made, many=True).data, 202)

    @file_schema("application/zip")
    @action(detail=True)
    def export(self, request: Request, pk: str) -> HttpResponseBase:
        """The photos with COCO keypoints."""
        return responses.coco(actor(request), self.get_object())

    def perform_destroy(self, instance: Dataset) -> None:
        datasets.delete(actor(self.request), instance)


class ImageViewSet(mixins.UpdateModelMixin, _Training):
    queryset = DatasetImage.objects.all()
    serializer_class = shapes.ImageSerializer
    filterset_class = ImageFilter

    def perform_update(self, serializer: Any) -> None:
        datasets.tag(
            actor(self.request),
            DatasetImage.objects.filter(pk=serializer.instance.pk),
            **serializer.validated_data,
        )
        serializer.instance.refresh_from_db()

    def perform_destroy(self, instance: DatasetImage) -> None:
        datasets.delete(actor(self.request), instance)

    @extend_schema(request=editor.PointsSerializer)
    @action(["post"], detail=True)
    def points(self, request: Request, pk: str) -> Response:
        """Save the keypoints, which confirms them."""
        datasets.save_points(actor(request), self.get_object(), *editor.submitted(request.data))
        return self.show(self.get_object())

    @file_schema("image/*")
    @action(detail=True)
    def file(self, request: Request, pk: str) -> HttpResponseBase:
        return responses.image(self.get_object())


class RunViewSet(_Training):
    """Cancel a run by cancelling its job."""

    queryset = Run.objects.select_related("job")
    serializer_class = shapes.RunSerializer

    @extend_schema(request=shapes.LaunchSerializer)
    def create(self, request: Request) -> Response:
        return self.show(
            runs.launch(actor(request), **valid(shapes.LaunchSerializer, request)), 201
        )

    @extend_schema(request=shapes.LaunchSerializer, responses=shapes.EstimateSerializer)
    @action(["post"], detail=False)
    def estimate(self, request: Request) -> Response:
        fields = valid(shapes.LaunchSerializer, request)
        minutes, measured = runs.estimate(runs.plan(**fields), fields["device"])
        return Response({"minutes": minutes, "measured": measured})

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def resume(self, request: Request, pk: str) -> Response:
        runs.resume(actor(request), self.get_object())
        return self.show(self.get_object())

    @file_schema("image/svg+xml", parameters=_SEVERAL)
    @action(detail=False, url_path=f"charts/{_KEY}")
    def chart(self, request: Request, key: str) -> HttpResponseBase:
        """`loss` or `nme`."""
        return responses.chart(results.curve_chart(chosen(request, self.get_queryset()), key))

    def perform_destroy(self, instance: Run) -> None:
        runs.delete(actor(self.request), instance)


class EvaluationViewSet(mixins.CreateModelMixin, _Training):
    queryset = Evaluation.objects.select_related("job").prefetch_related("worst")
    serializer_class = shapes.EvaluationSerializer

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = results.evaluate(actor(self.request), **serializer.validated_data)

    def perform_destroy(self, instance: Evaluation) -> None:
        results.delete(actor(self.request), instance)

    @file_schema("image/svg+xml", parameters=_SEVERAL)
    @action(detail=False, url_path="charts/(?P<point>[0-9]{1,2})")
    def chart(self, request: Request, point: str) -> HttpResponseBase:
        """Accuracy against distance for point 1 to 14, or with 0 for all."""
        return responses.chart(
            results.accuracy_chart(chosen(request, self.get_queryset()), int(point))
        )

    @file_schema("text/csv", parameters=_SEVERAL)
    @action(detail=False, url_path=f"tables/{_KEY}")
    def table(self, request: Request, key: str) -> HttpResponseBase:
        """`overall`, `points`, `regions`, `disguises` or `backgrounds`."""
        tables = results.evaluation_tables(chosen(request, self.get_queryset()))
        return download(results.table_csv(tables, key), f"{key}.csv", "text/csv")


class StudyViewSet(mixins.CreateModelMixin, _Training):
    queryset = Study.objects.select_related("job")
    serializer_class = shapes.StudySerializer

    def perform_create(self, serializer: Any) -> None:
        serializer.instance = results.study(actor(self.request), **serializer.validated_data)

    def perform_destroy(self, instance: Study) -> None:
        results.delete(actor(self.request), instance)

    @file_schema("image/svg+xml")
    @action(detail=True, url_path=f"charts/{_KEY}")
    def chart(self, request: Request, pk: str, key: str) -> HttpResponseBase:
        """`errors`: misses against false matches. `appearance` or `star-net`: rank-k curves."""
        return responses.chart(results.study_chart(self.get_object(), key))

    @file_schema("text/csv")
    @action(detail=True, url_path=f"tables/{_KEY}")
    def table(self, request: Request, pk: str, key: str) -> HttpResponseBase:
        """`five-way`, `first`, `misses` or `false-matches`."""
        return download(
            results.table_csv(results.study_tables(self.get_object()), key),
            f"{key}.csv",
            "text/csv",
        )

    @extend_schema(request=shapes.ThresholdSerializer, responses={204: None})
    @action(["post"], detail=True, write_role=Role.ADMINISTRATOR)
    def threshold(self, request: Request, pk: str) -> Response:
        """Put the threshold of one of the summary's `offers` in service."""
        target = valid(shapes.ThresholdSerializer, request)["target"]
        results.set_threshold(actor(request), self.get_object(), target)
        return Response(status=204)


class ModelViewSet(_Training):
    queryset = ModelVersion.objects.all()
    serializer_class = shapes.ModelVersionSerializer

    @job_schema(shapes.ModelUploadSerializer, JobSerializer)
    @action(["post"], detail=False, parser_classes=[MultiPartParser])
    def upload(self, request: Request) -> Response:
        """The job's `result` names the new model."""
        fields = valid(shapes.ModelUploadSerializer, request)
        wait = fields.pop("wait")
        return job_response(request, jobs.wait(serving.upload(actor(request), **fields), wait))

    @job_schema(WaitSerializer, JobSerializer)
    @action(["post"], detail=True)
    def activate(self, request: Request, pk: str) -> Response:
        wait = valid(WaitSerializer, request)["wait"]
        return job_response(
            request, jobs.wait(serving.activate(actor(request), self.get_object()), wait)
        )

    @file_schema("application/octet-stream")
    @action(detail=True)
    def file(self, request: Request, pk: str) -> HttpResponseBase:
        return responses.weights(self.get_object())

    @file_schema("application/octet-stream")
    @action(detail=True)
    def onnx(self, request: Request, pk: str) -> HttpResponseBase:
        """Once a POST here has made it."""
        return responses.onnx(self.get_object())

    @job_schema(WaitSerializer, JobSerializer)
    @onnx.mapping.post
    def export_onnx(self, request: Request, pk: str) -> Response:
        wait = valid(WaitSerializer, request)["wait"]
        return job_response(
            request, jobs.wait(versions.export_onnx(actor(request), self.get_object()), wait)
        )

    def perform_destroy(self, instance: ModelVersion) -> None:
        versions.delete(actor(self.request), instance)
