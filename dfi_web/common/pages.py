"""The shapes that most pages share."""

import re
from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme


def back(request: HttpRequest) -> HttpResponse:
    referer = request.headers.get("Referer", "")
    safe = url_has_allowed_host_and_scheme(referer, {request.get_host()})
    return redirect(referer if safe else "home")


def chosen(request: Any, rows: QuerySet) -> list[Any]:
    """The rows that `?id=` names, such as the ticked lines of a table."""
    keys = [key for key in request.GET.getlist("id") if re.fullmatch("[0-9]{1,18}", key)]
    return list(rows.filter(pk__in=keys[:12]).order_by("pk"))


def form_page(
    request: HttpRequest,
    form_class: type[BaseForm],
    act: Callable[..., Any],
    *,
    template: str = "form.html",
    initial: dict[str, Any] | None = None,
    options: dict[str, Any] | None = None,
    **context: Any,
) -> HttpResponse:
    """Show a form. Once it is valid, call `act` with its fields and go where that returns."""
    posted = request.method == "POST"
    data, files = (request.POST, request.FILES) if posted else (None, None)
    form = form_class(data=data, files=files, initial=initial, label_suffix="", **options or {})
    if form.is_valid():
        try:
            outcome = act(**form.cleaned_data)
            return outcome if isinstance(outcome, HttpResponse) else redirect(outcome)
        except ValidationError as error:
            known = hasattr(error, "error_dict") and set(error.error_dict) <= set(form.fields)
            form.add_error(None, error if known else ValidationError(error.messages))
    return render(request, template, {"form": form, **context})


def confirm_page(
    request: HttpRequest, act: Callable[[], Any], *, then: Any, **context: Any
) -> HttpResponse:
    """Ask before something that cannot be undone. Takes `title`, `lead` and `button`."""
    if request.method == "POST":
        act()
        return redirect(then)
    return render(request, "form.html", {"danger": True, **context})


def download(content: bytes | str, filename: str, content_type: str) -> HttpResponse:
    if content_type == "text/csv":
        content_type += "; charset=utf-8-sig"  # without the mark, Excel misreads other scripts
    disposition = content_disposition_header(True, filename) or ""
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})
