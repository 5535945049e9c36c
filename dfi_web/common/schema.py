"""The OpenAPI description."""

from typing import Any

from drf_spectacular.openapi import AutoSchema
from rest_framework import serializers

_IDEMPOTENCY_KEY = {
    "in": "header",
    "name": "Idempotency-Key",
    "schema": {"type": "string", "maxLength": 255},
    "description": "A call that repeats a key within a day starts no work a second time.",
}


class ErrorDetail(serializers.Serializer):
    code = serializers.CharField()
    message = serializers.CharField()

    def get_fields(self) -> dict[str, Any]:
        # A declared attribute of this name would shadow the serializer's own `fields`.
        problems = serializers.ListField(child=serializers.CharField())
        return {**super().get_fields(), "fields": serializers.DictField(child=problems)}


class Error(serializers.Serializer):
    error = ErrorDetail()


class Schema(AutoSchema):
    """Adds the error shape to every operation, and `Idempotency-Key` to every POST."""

    def get_operation(self, *args: Any, **kwargs: Any) -> dict[str, Any] | None:
        operation = super().get_operation(*args, **kwargs)
        if operation:
            content = {
                "application/json": {"schema": self.resolve_serializer(Error, "response").ref}
            }
            operation["responses"]["4XX"] = {"description": "Refused", "content": content}
            if self.method == "POST":
                operation.setdefault("parameters", []).append(_IDEMPOTENCY_KEY)
        return operation
