"""A search's result in a few lines, for lists."""

from typing import Any

from django import template

from identification.models import Search

register = template.Library()
_FACES_SHOWN = 4


@register.inclusion_tag("identification/outcome.html")
def outcome(search: Search) -> dict[str, Any]:
    """Show the decision on a search's first faces and count the rest, or say why it has none."""
    faces = list(search.faces.all())
    return {"search": search, "faces": faces[:_FACES_SHOWN], "more": len(faces[_FACES_SHOWN:])}
