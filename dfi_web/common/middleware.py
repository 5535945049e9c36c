"""What applies to every page."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.utils.cache import add_never_cache_headers
from django_htmx.http import HttpResponseClientRefresh
from rest_framework.throttling import UserRateThrottle
from rest_framework.views import APIView

from dfi_web.common.errors import too_many
from dfi_web.common.pages import back


class PageMiddleware:
    """Keeps names and faces out of caches, limits the rate, and shows a service's refusal."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        add_never_cache_headers(response)
        return response

    def process_view(self, request: Any, *_: Any) -> HttpResponse | None:
        """Count a page against the allowance that the API's throttle keeps for each user."""
        if request.path.startswith("/api/") or not request.user.is_authenticated:
            return None
        return None if UserRateThrottle().allow_request(request, APIView()) else too_many(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Show a service's refusal as a message on the page that the user came from."""
        if not isinstance(error, ValidationError):
            return None
        messages.error(request, " ".join(error.messages))
        return HttpResponseClientRefresh() if "HX-Request" in request.headers else back(request)
