"""Photos as base64 in JSON, or as the whole body. Both reach a serializer as uploads do."""

import base64
import re
from collections.abc import Callable
from functools import cache
from typing import IO, Any

from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils.datastructures import MultiValueDict
from drf_spectacular.types import OpenApiTypes
from rest_framework import parsers, serializers
from rest_framework.exceptions import ParseError, ValidationError
from rest_framework.utils import json

from dfi.media.images import MAX_BYTES
from dfi_web.common.api import Method, job_schema

_PHOTO_FIELDS = ("photos", "photo", "first", "second")
_MAX_PHOTOS = 500  # as in a multipart request
_DATA_URL = re.compile(r"^data:[\w/.+-]*;base64,")


def _read(stream: IO[bytes], context: Any) -> bytes:
    """Read a body that is held in memory, unless its stated length is over the limit."""
    if int(context["request"].META["CONTENT_LENGTH"]) > MAX_BYTES:
        raise ParseError(f"The body is larger than {MAX_BYTES // 2**20} MB.")
    return stream.read()


class Base64Parser(parsers.BaseParser):
    """Reads a JSON object, and turns the base64 in its photo fields into files."""

    media_type = "application/json"

    def parse(self, stream: IO[bytes], media_type: Any = None, parser_context: Any = None) -> Any:
        """Return the object's fields."""
        try:
            fields = json.loads(_read(stream, parser_context))
        except (ValueError, RecursionError):
            raise ParseError("The body is not valid JSON.") from None
        if not isinstance(fields, dict):
            raise ParseError("The body must be a JSON object.")
        return fields | {
            name: _files(name, fields[name]) for name in _PHOTO_FIELDS if name in fields
        }


def _files(field: str, value: Any) -> SimpleUploadedFile | list[SimpleUploadedFile]:
    if field != "photos":
        return _decoded(field, value, "photo")
    if not isinstance(value, list):
        raise ValidationError({field: "Give a list."})
    if len(value) > _MAX_PHOTOS:
        raise ValidationError({field: f"Send at most {_MAX_PHOTOS} photos at once."})
    return [_decoded(field, text, f"photo {number}") for number, text in enumerate(value, 1)]


def _decoded(field: str, text: Any, name: str) -> SimpleUploadedFile:
    try:
        unwrapped = re.sub(r"\s", "", _DATA_URL.sub("", text))
        return SimpleUploadedFile(name, base64.b64decode(unwrapped, validate=True))
    except (TypeError, ValueError):
        raise ValidationError({field: f"{name.capitalize()} is not base64."}) from None


class RawParser(parsers.BaseParser):
    """Takes the body as the view's `raw_field`, and the other fields from the query."""

    media_type = "application/octet-stream"

    def parse(self, stream: IO[bytes], media_type: Any = None, parser_context: Any = None) -> Any:
        """Return the query's fields and the one file."""
        photo = SimpleUploadedFile("photo", _read(stream, parser_context))
        files = MultiValueDict({parser_context["view"].raw_field: [photo]})
        return parsers.DataAndFiles(parser_context["request"].query_params, files)


class RawImageParser(RawParser):
    media_type = "image/*"


class RawVideoParser(RawParser):
    media_type = "video/*"


UPLOAD_OR_BASE64 = [parsers.MultiPartParser, Base64Parser]
ANY_BODY = [*UPLOAD_OR_BASE64, RawParser, RawImageParser, RawVideoParser]


def photo_schema(request: Any, response: Any, *, raw: bool = True) -> Callable[[Method], Method]:
    """Describe a call that starts a job on photos, with a shape for each kind of body."""
    bodies = {"multipart/form-data": request, "application/json": _with_base64(request)}
    if raw:
        bodies[RawParser.media_type] = OpenApiTypes.BINARY
    return job_schema(bodies, response)


@cache
def _with_base64(shape: Any) -> type:
    """Derive the shape in which each photo is text. It only describes, and never validates."""
    fields: dict[str, Any] = {"__doc__": shape.__doc__}
    for name in shape().fields.keys() & _PHOTO_FIELDS:
        text = serializers.CharField(help_text="Base64, or a data URL.")
        fields[name] = serializers.ListField(child=text) if name == "photos" else text
    return type(shape.__name__.replace("Serializer", "Base64Serializer"), (shape,), fields)
