"""Responses that many pages share: forms, confirmations and downloads."""

import re
from collections.abc import Callable
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.forms import BaseForm
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import content_disposition_header, url_has_allowed_host_and_scheme

MAX_CHOSEN = 12


def back(request: HttpRequest) -> HttpResponse:
    """Redirect to the page that the request came from, if it is one of this site's."""
    referer = request.headers.get("Referer", "")
    safe = url_has_allowed_host_and_scheme(referer, {request.get_host()})
    return redirect(referer if safe else "home")


def chosen(request: Any, rows: QuerySet) -> list[Any]:
    """Pick the rows that `?id=` names, such as the ticked lines of a table."""
    keys = [key for key in request.GET.getlist("id") if re.fullmatch("[0-9]{1,18}", key)]
    return list(rows.filter(pk__in=keys[:MAX_CHOSEN]).order_by("pk"))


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
    arguments = {"initial": initial, "label_suffix": "", **(options or {})}
    if request.method == "POST":
        arguments |= {"data": request.POST, "files": request.FILES}
    form = form_class(**arguments)
    if form.is_valid():
        try:
            outcome = act(**form.cleaned_data)
        except ValidationError as error:
            _show_refusal(form, error)
        else:
            return outcome if isinstance(outcome, HttpResponse) else redirect(outcome)
    return render(request, template, {"form": form, **context})


def _show_refusal(form: BaseForm, error: ValidationError) -> None:
    """Put a service's refusal beside the fields that it names, or else above the form."""
    fits_fields = hasattr(error, "error_dict") and set(error.error_dict) <= set(form.fields)
    form.add_error(None, error if fits_fields else ValidationError(error.messages))


def confirm_page(
    request: HttpRequest, act: Callable[[], Any], *, then: Any, **context: Any
) -> HttpResponse:
    """Ask before something that cannot be undone. Takes `title`, `lead` and `button`."""
    if request.method == "POST":
        act()
        return redirect(then)
    return render(request, "form.html", {"danger": True, **context})


def download(content: bytes | str, filename: str, content_type: str) -> HttpResponse:
    """Send content for the browser to save under this name."""
    if content_type == "text/csv":
        content_type += "; charset=utf-8-sig"  # without the mark, Excel misreads other scripts
    disposition = content_disposition_header(True, filename) or ""
    return HttpResponse(content, content_type, headers={"Content-Disposition": disposition})
