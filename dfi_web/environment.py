"""Reading settings from environment variables. An empty variable counts as unset."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured


def text(name: str, default: str = "", *, pattern: str, expected: str) -> str:
    """Read a variable that must match `pattern`. `expected` ends the sentence "It must be"."""
    value = os.environ.get(name) or default
    if value != default and not re.fullmatch(pattern, value):
        raise ImproperlyConfigured(f"{name} must be {expected}.")
    return value


def path(name: str) -> Path | None:
    """Read a variable as an absolute path."""
    value = os.environ.get(name)
    return Path(value).expanduser().resolve() if value else None


def require_cluster_extra(module: str, setting: str) -> None:
    """Refuse a setting whose optional package is not installed."""
    if not find_spec(module):
        raise ImproperlyConfigured(f'{setting} needs more packages: pip install ".[cluster]"')
