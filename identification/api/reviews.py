"""The API of faces, their candidates, and people's verdicts on them."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from accounts.access import actor
from accounts.models import Role
from dfi_web.common.api import job_schema, valid
from dfi_web.jobs import services as jobs
from dfi_web.jobs.api import WaitSerializer, job_response
from identification.api.serializers import searches as serializers
from identification.api.serializers.subjects import EnrolledSerializer
from identification.filters.searches import FaceFilter
from identification.models import ProbeFace, StoredCandidate
from identification.services import rays, reviews, searches


class FaceViewSet(viewsets.ReadOnlyModelViewSet):
    """The faces that searches found, the oldest first. `?outcome=needs_review` is the inbox."""

    queryset = searches.with_candidates(ProbeFace.objects.all())
    serializer_class = serializers.FaceSerializer
    filterset_class = FaceFilter
    lookup_value_regex = r"[0-9]{1,18}"
    write_role = Role.OPERATOR

    @extend_schema(request=serializers.ReviewSerializer)
    @action(["post"], detail=True)
    def review(self, request: Request, pk: str) -> Response:
        """Confirm one candidate, or with null reject them all."""
        face = self.get_object()
        reviews.decide(actor(request), face, **valid(serializers.ReviewSerializer, request))
        return self.retrieve(request)

    @extend_schema(request=serializers.UndoSerializer)
    @action(["post"], detail=True)
    def undo(self, request: Request, pk: str) -> Response:
        """Take back every verdict on the face, and any photo that was added because of one."""
        face = self.get_object()
        reviews.undo(actor(request), face, **valid(serializers.UndoSerializer, request))
        return self.retrieve(request)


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
        reviews.judge(actor(self.request), candidate, verdict)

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
        job = jobs.wait(reviews.add_to_photos(actor(request), candidate), wait)
        return job_response(request, job, EnrolledSerializer, subject=candidate.subject)
