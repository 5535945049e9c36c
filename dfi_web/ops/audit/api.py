"""The audit trail and the consent register in the API."""

from django.http.response import HttpResponseBase
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request

from accounts.access import actor
from accounts.models import Role
from dfi_web.common.api import file_schema
from dfi_web.ops.audit.registers import CONSENTS, TRAIL, Register


class _RegisterViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    register: Register
    read_role = Role.AUDITOR

    @file_schema("text/csv", filters=True)
    @action(detail=False)
    def csv(self, request: Request) -> HttpResponseBase:
        """Download the rows that fit the filters."""
        return self.register.download(actor(request), self.filter_queryset(self.get_queryset()))


class EventViewSet(_RegisterViewSet):
    """The audit trail, newest first."""

    register = TRAIL
    queryset = TRAIL.rows
    serializer_class = TRAIL.serializer_class
    filterset_class = TRAIL.filter_class


class ConsentViewSet(_RegisterViewSet):
    """The consent register: each subject's consent as it stands, newest subject first."""

    register = CONSENTS
    queryset = CONSENTS.rows
    serializer_class = CONSENTS.serializer_class
    filterset_class = CONSENTS.filter_class
