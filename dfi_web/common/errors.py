"""One error shape for the whole API, and the error pages."""

import errno
import sys
from typing import Any

from django.conf import settings
from django.core import exceptions as django
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from rest_framework import exceptions
from rest_framework.fields import get_error_detail
from rest_framework.response import Response
from rest_framework.views import exception_handler

NO_ROOM = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG}


def _body(code: str, message: str, fields: dict[str, list[str]] | None = None) -> dict[str, Any]:
    return {"error": {"code": code, "message": message, "fields": fields or {}}}


def _messages(detail: Any) -> list[str]:
    """Flatten the nested lists and dicts in which a serializer reports its errors."""
    if isinstance(detail, dict):
        detail = list(detail.values())
    if isinstance(detail, list):
        return [message for part in detail for message in _messages(part)]
    return [str(detail)]


def _invalid_body(detail: Any) -> dict[str, Any]:
    if not isinstance(detail, dict):
        detail = {"non_field_errors": detail}
    fields = {str(name): _messages(problems) for name, problems in detail.items()}
    general = fields.pop("non_field_errors", [])
    named = [f"{name}: {' '.join(problems)}" for name, problems in fields.items()]
    return _body("invalid", " ".join(general + named), fields)


def api_exception(error: Exception, context: dict[str, Any]) -> Response | None:
    """Turn a refusal into the API's error shape. Anything else is left to `server_error`."""
    if isinstance(error, django.ValidationError):
        error = exceptions.ValidationError(get_error_detail(error))
    elif isinstance(error, django.TooManyFilesSent):
        error = exceptions.ValidationError("Too many files in one request.")
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        response.data = _invalid_body(error.detail)
    else:
        detail = response.data["detail"]
        response.data = _body(detail.code, str(detail))
    return response


def _respond(
    request: HttpRequest, status: int, code: str, title: str, message: str
) -> HttpResponse:
    """Answer an API call in JSON, and any other request with the error page."""
    if request.path.startswith("/api/"):
        return JsonResponse(_body(code, message), status=status)
    context = {"title": title, "message": message}
    # The database may be what failed, so that page is drawn without the request's user.
    return render(None if status >= 500 else request, "error.html", context, status=status)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    causes: dict[type[Exception], str] = {
        django.TooManyFilesSent: "Too many files at once. Send up to 500, or a zip.",
        django.DisallowedHost: "Unknown host name. Set DFI_URL to the site's address.",
    }
    message = causes.get(type(exception), "The request could not be read.")
    return _respond(request, 400, "bad_request", "Bad request", message)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _respond(request, 403, "permission_denied", "Not allowed", str(exception))


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return _respond(
        request, 404, "not_found", "Not found", "Nothing is here. It may have been deleted."
    )


def too_many(request: HttpRequest) -> HttpResponse:
    return _respond(request, 429, "throttled", "Too many requests", "Wait a minute, then go on.")


def too_large(request: HttpRequest) -> HttpResponse:
    message = f"A request may hold up to {settings.MAX_REQUEST_BYTES // 2**30} GB."
    return _respond(request, 413, "too_large", "Too large", message)


def timed_out(request: HttpRequest) -> HttpResponse:
    message = "The upload stopped part of the way, so nothing was stored."
    return _respond(request, 408, "timed_out", "Timed out", message)


def disk_full(request: HttpRequest) -> HttpResponse:
    message = "The server's disk is full, so nothing was stored."
    return _respond(request, 507, "disk_full", "No room", message)


def server_error(request: HttpRequest) -> HttpResponse:
    error = sys.exception()
    if isinstance(error, OperationalError | InterfaceError):
        message = "The database cannot be reached or written, so nothing was stored. Try again."
        return _respond(request, 503, "unavailable", "Not available", message)
    if isinstance(error, OSError) and error.errno in NO_ROOM:
        return disk_full(request)
    message = "Something went wrong on the server. Its log has the cause."
    return _respond(request, 500, "server_error", "Server error", message)
