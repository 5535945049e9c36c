"""The parameters that each API call takes. They are those that the OpenAPI description lists."""

import re
import threading
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from drf_spectacular.generators import SchemaGenerator
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request

_FIELD_TYPES = ("application/json", "application/x-www-form-urlencoded", "multipart/form-data")
_MAX_REPORTED = 10
_describing = threading.Lock()  # the generator keeps its state on objects that all threads share


@dataclass(frozen=True)
class Operation:
    """One method of one address, with the names of its parameters."""

    method: str
    path: re.Pattern[str]
    query: frozenset[str]
    body: frozenset[str]


def operations() -> list[Operation]:
    """List every operation, with `/searches/csv/` ahead of `/searches/{id}/`."""
    with _describing:
        return _described_operations()


@cache
def _described_operations() -> list[Operation]:
    schema = SchemaGenerator().get_schema(public=True)  # type: ignore[no-untyped-call]
    shapes = schema["components"]["schemas"]
    found = []
    for path in sorted(schema["paths"], key=lambda path: path.count("{")):
        pattern = re.compile("[^/]+".join(map(re.escape, re.split(r"{\w+}", path))))
        for method, described in schema["paths"][path].items():
            query = [one["name"] for one in described.get("parameters", []) if one["in"] == "query"]
            bodies = described.get("requestBody", {}).get("content", {}).values()
            fields = [name for body in bodies for name in _fields(body["schema"], shapes)]
            found.append(Operation(method.upper(), pattern, frozenset(query), frozenset(fields)))
    return found


def _fields(shape: dict[str, Any], shapes: dict[str, Any]) -> list[str]:
    if "$ref" in shape:
        shape = shapes[shape["$ref"].rpartition("/")[2]]
    return list(shape.get("properties", ()))


def operation_of(request: Request) -> Operation | None:
    """Find the request's operation. There is none for a method that its address lacks."""
    method = "GET" if request.method == "HEAD" else request.method
    fitting = (one for one in operations() if one.path.fullmatch(request.path_info))
    return next((one for one in fitting if one.method == method), None)


def refuse_unknown(request: Request, operation: Operation) -> None:
    """Raise `ValidationError` if the query or the body has a name that the call does not take."""
    if request.stream and not request.content_type.lower().startswith(_FIELD_TYPES):
        # The body is a file, so its fields come in the query.
        _refuse(request.query_params, operation.query | operation.body, "query")
        return
    _refuse(request.query_params, operation.query, "query")
    if request.method not in SAFE_METHODS and isinstance(request.data, Mapping):
        _refuse(set(request.data) - {"csrfmiddlewaretoken"}, operation.body, "body")


def _refuse(given: Iterable[str], known: frozenset[str], place: str) -> None:
    unknown = sorted(set(given) - known)[:_MAX_REPORTED]
    if unknown:
        takes = ", ".join(sorted(known)) or "none"
        message = f"Unknown parameter. In its {place}, this call takes {takes}."
        raise ValidationError({ascii(name[:100])[1:-1]: message for name in unknown})
