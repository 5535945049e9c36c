"""Reading a row again under the lock, so that no change rests on what it used to say."""

from django.core.exceptions import ObjectDoesNotExist
from django.db.models import Model
from django.http import Http404

from identification import serving


class GoneError(Http404):
    """A row was erased or merged a moment ago. Pages and the API answer 404."""


def refresh(*rows: Model) -> None:
    """Take the lock on all subjects, and bring these rows up to date. Needs a transaction."""
    serving.lock()
    for row in rows:
        try:
            row.refresh_from_db()
        except ObjectDoesNotExist:
            raise GoneError("This has just been erased or merged.") from None
