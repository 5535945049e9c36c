"""Results at a glance: a search in a few lines, and a score on its bar."""

from typing import Any

from django import template

from identification.models import Search

register = template.Library()
_FACES_SHOWN = 4


@register.inclusion_tag("identification/outcome.html")
def outcome(search: Search) -> dict[str, Any]:
    """Show who a search's first faces are and count the rest, or say why it has none."""
    faces = list(search.faces.all())
    return {"search": search, "faces": faces[:_FACES_SHOWN], "more": len(faces[_FACES_SHOWN:])}


@register.inclusion_tag("identification/score.html")
def score_bar(score: float, review: float | None, match: float | None) -> dict[str, Any]:
    """Show a score on a bar from 0 to 1, with the thresholds if the search had any."""
    context: dict[str, Any] = {"score": score, "review": review, "match": match}
    if review is not None and match is not None:
        context["at"] = {name: f"{100 * min(max(at, 0), 1):.1f}%" for name, at in context.items()}
    return context
