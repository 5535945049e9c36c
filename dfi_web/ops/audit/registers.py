"""The rows of the audit trail and the consent register, as the API and the downloads give them."""

import codecs
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from django_filters import FilterSet
from rest_framework import serializers

from accounts import audit
from accounts.models import Action, Event, Role, User
from dfi_web.ops.audit.filters import ConsentFilter, EventFilter
from identification.files import tables
from identification.models import Subject

_ROWS_AT_ONCE = 2000


class EventSerializer(serializers.ModelSerializer):
    """A line of the audit trail."""

    class Meta:
        model = Event
        fields = ["id", "time", "username", "action", "detail"]


class RegisteredConsentSerializer(serializers.Serializer):
    """A subject's consent as it stands."""

    subject = serializers.IntegerField(source="pk")
    name = serializers.CharField()
    external_id = serializers.CharField()
    purpose = serializers.CharField(source="consent_purpose")
    given = serializers.DateField(source="consent_given")
    recorded_by = serializers.CharField(source="consent_recorded_by")
    ends = serializers.DateTimeField(source="consent_ends", allow_null=True)
    has_ended = serializers.BooleanField(source="consent_ended")
    may_train = serializers.BooleanField()


@dataclass(frozen=True)
class Register:
    """A table that an auditor can filter and download, newest row first."""

    name: str
    rows: QuerySet
    filter_class: type[FilterSet]
    serializer_class: type[serializers.Serializer]

    def download(self, user: User, rows: QuerySet) -> StreamingHttpResponse:
        """Send these rows as CSV, and audit that."""
        user.require(Role.AUDITOR)
        audit.record(user, Action.EXPORTED, f"{rows.count()} rows of the {self.name}")
        disposition = content_disposition_header(True, f"{self.name.replace(' ', '-')}.csv")
        return StreamingHttpResponse(
            self._csv(rows),
            content_type="text/csv; charset=utf-8",
            headers={"Content-Disposition": disposition},
        )

    def _csv(self, rows: QuerySet) -> Iterator[bytes]:
        """Write a batch at a time, so that neither memory nor a long read grows with the table."""
        serializer = self.serializer_class()
        yield codecs.BOM_UTF8 + tables.write([list(serializer.fields)]).encode()
        remaining = rows
        while batch := list(remaining[:_ROWS_AT_ONCE]):
            shown: list[dict[str, Any]] = [serializer.to_representation(row) for row in batch]
            yield tables.write(list(row.values()) for row in shown).encode()
            remaining = rows.filter(pk__lt=batch[-1].pk)


TRAIL = Register("audit trail", Event.objects.order_by("-pk"), EventFilter, EventSerializer)
CONSENTS = Register(
    "consent register", Subject.objects.order_by("-pk"), ConsentFilter, RegisteredConsentSerializer
)
