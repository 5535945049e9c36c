"""Long lists, a page at a time."""

from typing import Any

from django.core.paginator import Page, Paginator
from django.http import HttpRequest
from rest_framework.pagination import PageNumberPagination


def page(request: HttpRequest, rows: Any, size: int = 48) -> Page:
    """Return the page of `rows` that `?page=` names."""
    return Paginator(rows, size).get_page(request.GET.get("page"))


class ApiPages(PageNumberPagination):
    page_size = 50
    page_size_query_param = "page_size"
    max_page_size = 500
