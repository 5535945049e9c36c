"""The API of searches, comparisons and candidates."""

from typing import Any

from django.http import Http404
from django.http.response import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import actor
from accounts.models import Role
from dfi_web.common import storage
from dfi_web.common.api import ReadDeleteViewSet, file_schema, job_schema, valid
from dfi_web.common.pages import download
from dfi_web.jobs import services as jobs
from dfi_web.jobs.api import JobSerializer, WaitSerializer, job_response
from identification.api.serializers import searches as serializers
from identification.api.serializers.subjects import EnrolledSerializer
from identification.filters.searches import SearchFilter
from identification.models import Search, StoredCandidate
from identification.services import enrolment, erasure, rays, search_exports, searches


class Identify(APIView):
    """Starts searches."""

    parser_classes = [MultiPartParser]
    write_role = Role.OPERATOR

    @job_schema(serializers.IdentifySerializer, serializers.IdentifiedSerializer)
    def post(self, request: Request) -> Response:
        """Search for each face in each photo.

        After a 202, poll the job and read `/searches/?job=`.
        """
        fields = valid(serializers.IdentifySerializer, request)
        wait = fields.pop("wait")
        job = jobs.wait(searches.identify(actor(request), **fields), wait)
        rows = searches.with_results(job.searches.order_by("pk"))
        return job_response(request, job, serializers.IdentifiedSerializer, searches=rows)


class Compare(APIView):
    """Starts comparisons."""

    parser_classes = [MultiPartParser]
    write_role = Role.OPERATOR

    @job_schema(serializers.CompareSerializer, JobSerializer)
    def post(self, request: Request) -> Response:
        """Compare the main faces of two photos.

        The job's `result` has the decision, score and tau.
        """
        fields = valid(serializers.CompareSerializer, request)
        wait = fields.pop("wait")
        job = searches.compare(actor(request), **fields)
        return job_response(request, jobs.wait(job, wait))


class SearchViewSet(ReadDeleteViewSet):
    """Earlier searches, with their results."""

    queryset = searches.with_results(Search.objects.all())
    serializer_class = serializers.SearchSerializer
    filterset_class = SearchFilter
    write_role = Role.OPERATOR

    def perform_destroy(self, instance: Search) -> None:
        """Erase the search with its probe."""
        erasure.erase_search(actor(self.request), instance)

    @file_schema("text/csv", filters=True)
    @action(detail=False)
    def csv(self, request: Request) -> HttpResponseBase:
        """The results as a table, a row a face."""
        content = search_exports.results_csv(
            actor(request), self.filter_queryset(Search.objects.all())
        )
        return download(content, "results.csv", "text/csv")

    @file_schema("image/jpeg")
    @action(detail=True)
    def image(self, request: Request, pk: str) -> HttpResponseBase:
        """The probe, without its metadata."""
        return storage.respond(self.get_object().image)

    @file_schema("image/jpeg")
    @action(detail=True)
    def overlay(self, request: Request, pk: str) -> HttpResponseBase:
        """The probe with its keypoints and star-nets drawn in."""
        search = self.get_object()
        if not search.image:
            raise Http404
        content = search_exports.overlay_jpeg(actor(request), search)
        return download(content, f"search-{pk}.jpg", "image/jpeg")


class CandidateViewSet(mixins.RetrieveModelMixin, mixins.UpdateModelMixin, viewsets.GenericViewSet):
    """Confirm or reject a candidate by changing its `verdict`."""

    queryset = StoredCandidate.objects.all()
    serializer_class = serializers.CandidateSerializer
    http_method_names = ["get", "post", "patch"]
    pagination_class = None
    write_role = Role.OPERATOR

    def perform_update(self, serializer: Any) -> None:
        """Record the verdict."""
        candidate = serializer.instance
        verdict = serializer.validated_data.get("verdict", candidate.verdict)
        searches.judge(actor(self.request), candidate, verdict)

    @extend_schema(responses=serializers.RaySerializer(many=True))
    @action(detail=True)
    def rays(self, request: Request, pk: str) -> Response:
        """Each ray's angle and its share of tau."""
        candidate = self.get_object()
        if not candidate.photo:
            raise Http404
        return Response(serializers.RaySerializer(rays.explain(candidate), many=True).data)

    @job_schema(WaitSerializer, EnrolledSerializer)
    @action(["post"], detail=True)
    def enrol(self, request: Request, pk: str) -> Response:
        """Add a confirmed probe's face to this candidate's photos."""
        candidate = self.get_object()
        wait = valid(WaitSerializer, request)["wait"]
        job = jobs.wait(enrolment.add_confirmed_probe(actor(request), candidate), wait)
        return job_response(request, job, EnrolledSerializer, subject=candidate.subject)
