"""What each site or worker command does before it runs, on however many machines at once."""

from django.core.management import call_command
from django.db import connection

from dfi_web.jobs import broker
from identification import serving

_ADVISORY_LOCK = int.from_bytes(b"DFI")


def prepare() -> None:
    """Migrate the database, prepare the broker, and start a re-index if one is due."""
    if connection.vendor == "postgresql":
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
        broker.prepare()
        serving.keep_current()
    finally:
        connection.close()  # which frees the lock
