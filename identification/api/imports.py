"""The API of imports and their previews."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.decorators import action
from rest_framework.fields import ChoiceField
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from accounts.access import actor
from accounts.models import Role
from dfi_web.common.api import ReadDeleteViewSet, job_schema, valid
from dfi_web.jobs import services as jobs
from dfi_web.jobs.api import JobSerializer, job_response
from identification.api.serializers import imports as serializers
from identification.api.serializers.subjects import SubjectSerializer
from identification.models import Import, Standing
from identification.services import imports
from identification.services.subjects import Consent


class StartImport(APIView):
    """Starts imports of people."""

    parser_classes = [MultiPartParser]
    write_role = Role.OPERATOR

    @job_schema(serializers.StartImportSerializer, JobSerializer)
    def post(self, request: Request) -> Response:
        """Enrol a zip of people, or preview that.

        With the job's id, `/imports/ID/` counts the people, and `/enrolments/?job=` lists files.
        """
        fields = valid(serializers.StartImportSerializer, request)
        wait = fields.pop("wait")
        consent = Consent.take(fields)
        job = imports.start(actor(request), fields.pop("archive"), consent, **fields)
        return job_response(request, jobs.wait(job, wait))


class ImportViewSet(ReadDeleteViewSet):
    """Imports and their previews. Only a preview can be deleted."""

    queryset = Import.objects.select_related("job")
    serializer_class = serializers.ImportSerializer
    lookup_value_regex = "[0-9a-f-]+"
    read_role = write_role = Role.OPERATOR

    def _page(self, rows: Any, shape: Any) -> Response:
        return self.get_paginated_response(shape(self.paginate_queryset(rows), many=True).data)

    def perform_destroy(self, instance: Import) -> None:
        """Discard a preview."""
        imports.discard(actor(self.request), instance)

    @extend_schema(
        parameters=[OpenApiParameter("standing", enum=Standing.values)],
        responses=serializers.ImportEntrySerializer(many=True),
    )
    @action(detail=True)
    def people(self, request: Request, pk: str) -> Response:
        """The people in the export."""
        entries = self.get_object().entries.all()
        if standing := request.query_params.get("standing"):
            entries = entries.filter(
                standing=ChoiceField(Standing.choices).run_validation(standing)
            )
        return self._page(entries, serializers.ImportEntrySerializer)

    @extend_schema(responses=SubjectSerializer(many=True))
    @action(detail=True)
    def missing(self, request: Request, pk: str) -> Response:
        """The consenting subjects who are not in the export."""
        subjects = imports.missing(self.get_object()).prefetch_related("galleries", "photos")
        return self._page(subjects, SubjectSerializer)

    @job_schema(serializers.ConfirmImportSerializer, JobSerializer)
    @action(["post"], detail=True)
    def confirm(self, request: Request, pk: str) -> Response:
        """Carry out a preview. People in doubt who get no answer are left out."""
        source = self.get_object()
        fields = valid(serializers.ConfirmImportSerializer, request)
        wait = fields.pop("wait")
        answers = {answer["entry"]: answer["subject"] for answer in fields.pop("answers", [])}
        job = imports.confirm(actor(request), source, answers, **fields)
        return job_response(request, jobs.wait(job, wait))
