"""Who may reach a page or an endpoint. Services check again, for callers of every kind."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from django.http import HttpRequest
from django.http.response import HttpResponseBase
from rest_framework.permissions import SAFE_METHODS, BasePermission

from accounts.models import Role, User

View = Callable[..., HttpResponseBase]


def actor(request: Any) -> User:
    """Return the user of a request that has passed the login check."""
    return cast(User, request.user)


def requires(role: Role) -> Callable[[View], View]:
    """Refuse a page to users below this role."""

    def decorate(view: View) -> View:
        @wraps(view)
        def guarded(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            actor(request).require(role)
            return view(request, **kwargs)

        return guarded

    return decorate


class HasRole(BasePermission):
    """Checks a view's `read_role` (by default viewer) and `write_role` (administrator)."""

    def has_permission(self, request: Any, view: Any) -> bool:
        if not request.user.is_authenticated:
            return False
        actor(request).require(getattr(view, "read_role", Role.VIEWER))
        if request.method not in SAFE_METHODS:
            actor(request).require(getattr(view, "write_role", Role.ADMINISTRATOR))
        return True
