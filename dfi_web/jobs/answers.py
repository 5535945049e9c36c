"""An API answer, kept as its serializer's name and its rows' ids.

The body itself would hold names past their erasure, and a job's state past its end.
"""

from typing import Any

from django.apps import apps
from django.db.models import Model, QuerySet
from django.utils.module_loading import import_string
from rest_framework.request import Request
from rest_framework.serializers import ListSerializer


class _NotRows(Exception):
    """The answer was made from something that cannot be fetched again."""


def describe(data: Any) -> dict[str, Any] | None:
    """Say how to make a response's data again, if a serializer made it from rows alone."""
    serializer: Any = getattr(data, "serializer", None)
    if serializer is None:
        return None
    many = isinstance(serializer, ListSerializer)
    shape = type(serializer.child if many else serializer)
    try:
        source = _ids(serializer.instance)
    except _NotRows:
        return None
    return {"shape": f"{shape.__module__}.{shape.__name__}", "many": many, "source": source}


def _ids(source: Any) -> dict[str, Any] | None:
    if source is None:
        return None
    if isinstance(source, Model):
        return {"model": source._meta.label, "id": str(source.pk)}
    if isinstance(source, dict):
        return {"parts": {name: _ids(part) for name, part in source.items()}}
    if isinstance(source, list | QuerySet):
        return {"rows": [_ids(row) for row in source]}
    raise _NotRows


def rebuild(described: dict[str, Any], request: Request) -> Any:
    """Make the data from the rows as they now stand. A deleted one raises `ObjectDoesNotExist`."""
    shape = import_string(described["shape"])
    source = _rows(described["source"])
    return shape(source, many=described["many"], context={"request": request}).data


def _rows(ids: dict[str, Any] | None) -> Any:
    if ids is None:
        return None
    if "parts" in ids:
        return {name: _rows(part) for name, part in ids["parts"].items()}
    if "rows" in ids:
        return [_rows(row) for row in ids["rows"]]
    return apps.get_model(ids["model"])._default_manager.get(pk=ids["id"])
