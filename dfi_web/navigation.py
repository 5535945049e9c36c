"""The main menu: its sections, who sees each, and which pages belong to it."""

from collections.abc import Callable
from dataclasses import dataclass

from django import template
from django.http import HttpRequest
from django.urls import reverse

from accounts.access import actor
from accounts.models import Role
from identification.models import ProbeFace

register = template.Library()


@dataclass(frozen=True)
class Section:
    label: str
    url_name: str
    role: Role
    route_roots: tuple[str, ...]  # the first segment of its pages' routes
    count: Callable[[], int] | None = None  # of the things that wait there


@dataclass(frozen=True)
class Link:
    label: str
    url: str
    is_current: bool
    count: int


def _open_reviews() -> int:
    return ProbeFace.objects.to_review().count()


SECTIONS = (
    Section("Identify", "home", Role.OPERATOR, ("", "compare")),
    Section("Verify", "verify", Role.OPERATOR, ("verify",)),
    Section("Reviews", "reviews", Role.OPERATOR, ("reviews",), _open_reviews),
    Section("History", "searches", Role.VIEWER, ("searches", "candidates")),
    Section("Subjects", "subjects", Role.VIEWER, ("subjects", "galleries", "photos")),
    Section("Training", "datasets", Role.TRAINER, ("training",)),
    Section("Audit", "audit", Role.AUDITOR, ("audit",)),
    Section("Admin", "users", Role.ADMINISTRATOR, ("users", "workers", "webhooks")),
)


@register.simple_tag
def main_menu(request: HttpRequest) -> list[Link]:
    """List the sections that the user may open, and mark the one that holds this page."""
    match = request.resolver_match
    route_root = match.route.partition("/")[0] if match else None
    return [
        Link(
            section.label,
            reverse(section.url_name),
            route_root in section.route_roots,
            section.count() if section.count else 0,
        )
        for section in SECTIONS
        if actor(request).has_role(section.role)
    ]
