"""The pages of the audit trail and the consent register."""

from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import render

from accounts.access import actor, requires
from accounts.models import Role
from dfi_web.common.paging import page
from dfi_web.ops.audit.registers import Register


@requires(Role.AUDITOR)
def show(request: HttpRequest, register: Register, template: str) -> HttpResponse:
    """Show a page of the rows that fit the filters, and none while a filter is not valid."""
    found = register.filter_class(request.GET, register.rows)
    rows = found.qs if found.is_valid() else register.rows.none()
    return render(request, template, {"filter": found, "page": page(request, rows)})


@requires(Role.AUDITOR)
def download(request: HttpRequest, register: Register) -> HttpResponseBase:
    """Send all the rows that fit the filters."""
    found = register.filter_class(request.GET, register.rows)
    if not found.is_valid():
        raise ValidationError("Correct the filters first.")
    return register.download(actor(request), found.qs)
