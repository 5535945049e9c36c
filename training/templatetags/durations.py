"""Lengths of time in words."""

from django import template

register = template.Library()


@register.filter
def duration(seconds: float) -> str:
    """Round a time to whole days, hours, minutes or seconds."""
    for size, unit in ((86400, "days"), (3600, "hours"), (60, "minutes")):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} seconds"
