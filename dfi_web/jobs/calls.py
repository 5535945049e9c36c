"""What holds for every API call, whichever app's view answers it."""

from collections.abc import Callable
from functools import partial
from typing import Any

from django.urls import URLPattern
from rest_framework.request import Request
from rest_framework.response import Response

from dfi_web.common import parameters
from dfi_web.jobs import idempotency, services
from dfi_web.jobs.models import IdempotencyKey, Job


def with_call_rules(route: URLPattern) -> URLPattern:
    """Copy a route, with a view that refuses unknown parameters and honours `Idempotency-Key`.

    REST framework has no setting for a base view, and a mixin could be forgotten.
    """
    view: Any = route.callback
    identity = {"__doc__": view.cls.__doc__, "__module__": view.cls.__module__}
    ruled: Any = type(view.cls.__name__, (_CallRules, view.cls), identity)
    actions = [view.actions] if hasattr(view, "actions") else []
    callback = ruled.as_view(*actions, **view.initkwargs)
    return URLPattern(route.pattern, callback, route.default_args, route.name)


class _CallRules:
    # No docstring: the API's description would take it for that of a view which has none.
    post: Callable[..., Response]

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        """Apply the rules once the caller has been admitted, just before the handler is chosen."""
        super().initial(request, *args, **kwargs)  # type: ignore[misc]
        operation = parameters.operation_of(request)
        if operation is None:
            return
        parameters.refuse_unknown(request, operation)
        if request.method == "POST" and hasattr(self, "post"):
            self.post = partial(_post, self.post, operation)


def _post(
    handler: Callable[..., Response],
    operation: parameters.Operation,
    request: Request,
    **kwargs: Any,
) -> Response:
    """Run a POST's handler unless its key has been used, and note the jobs that it starts."""

    def call(key: IdempotencyKey | None = None) -> Response:
        previous = services.on_start.set(partial(_note, request, key))
        try:
            return handler(request, **kwargs)
        finally:
            services.on_start.reset(previous)

    if idempotency.HEADER not in request.headers:
        return call()
    return idempotency.once(request, call, waits="wait" in operation.body)


def _note(request: Any, key: IdempotencyKey | None, job: Job) -> None:
    if request.auth:
        job.token_id = request.auth.pk
        job.save(update_fields=["token_id"])
    if key:
        idempotency.started(key, job)
