"""The API of evaluations and studies."""

from typing import Any

from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from accounts.models import Role
from dfi_web.common.api import file_schema, valid
from dfi_web.common.pages import chosen
from training import responses
from training.api import serializers
from training.api.base import KEY_PATTERN, SEVERAL_IDS, TrainerViewSet
from training.models import Evaluation, Study
from training.services import reports, results


class EvaluationViewSet(mixins.CreateModelMixin, TrainerViewSet):
    """Keypoint evaluations of a model on a data set."""

    queryset = Evaluation.objects.select_related("job").prefetch_related("worst")
    serializer_class = serializers.EvaluationSerializer

    def perform_create(self, serializer: Any) -> None:
        """Queue the evaluation."""
        serializer.instance = results.evaluate(actor(self.request), **serializer.validated_data)

    def perform_destroy(self, instance: Evaluation) -> None:
        """Delete the evaluation."""
        results.delete(actor(self.request), instance)

    @file_schema("image/svg+xml", parameters=SEVERAL_IDS)
    @action(detail=False, url_path="charts/(?P<point>[0-9]{1,2})")
    def chart(self, request: Request, point: str) -> HttpResponseBase:
        """Draw accuracy against distance for point 1 to 14, or with 0 for all."""
        rows = chosen(request, self.get_queryset())
        return responses.chart(reports.accuracy_chart(rows, int(point)))

    @file_schema("text/csv", parameters=SEVERAL_IDS)
    @action(detail=False, url_path=f"tables/{KEY_PATTERN}")
    def table(self, request: Request, key: str) -> HttpResponseBase:
        """Download a table: `overall`, `points`, `regions`, `disguises` or `backgrounds`."""
        rows = chosen(request, self.get_queryset())
        return responses.table(reports.evaluation_tables(rows), key)


class StudyViewSet(mixins.CreateModelMixin, TrainerViewSet):
    """Identification studies of the model in service."""

    queryset = Study.objects.select_related("job")
    serializer_class = serializers.StudySerializer

    def perform_create(self, serializer: Any) -> None:
        """Queue the study."""
        serializer.instance = results.study(actor(self.request), **serializer.validated_data)

    def perform_destroy(self, instance: Study) -> None:
        """Delete the study."""
        results.delete(actor(self.request), instance)

    @file_schema("image/svg+xml")
    @action(detail=True, url_path=f"charts/{KEY_PATTERN}")
    def chart(self, request: Request, pk: str, key: str) -> HttpResponseBase:
        """Draw misses against false matches (`errors`), or ranks (`appearance`, `star-net`)."""
        return responses.chart(reports.study_chart(self.get_object(), key))

    @file_schema("text/csv")
    @action(detail=True, url_path=f"tables/{KEY_PATTERN}")
    def table(self, request: Request, pk: str, key: str) -> HttpResponseBase:
        """Download a table: `five-way`, `first`, `misses` or `false-matches`."""
        return responses.table(reports.study_tables(self.get_object()), key)

    @extend_schema(request=serializers.ThresholdSerializer, responses={204: None})
    @action(["post"], detail=True, write_role=Role.ADMINISTRATOR)
    def threshold(self, request: Request, pk: str) -> Response:
        """Put the threshold of one of the summary's `offers` in service."""
        target = valid(serializers.ThresholdSerializer, request)["target"]
        results.set_threshold(actor(request), self.get_object(), target)
        return Response(status=204)
