"""What each site or worker command does before it runs, on however many machines at once."""

from contextlib import closing

from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import connection
from django.db.backends.base.base import BaseDatabaseWrapper

from dfi_web.jobs import broker
from identification import serving

_ADVISORY_LOCK = int.from_bytes(b"DFI")


def prepare() -> None:
    """Migrate the database, prepare the broker, and start a re-index if one is due."""
    if connection.vendor == "postgresql":
        _refuse_transaction_pooling()
        connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_ADVISORY_LOCK])
    try:
        call_command("migrate", verbosity=0, skip_checks=True)
        broker.prepare()
        serving.keep_current()
    finally:
        connection.close()  # which frees the lock


def _refuse_transaction_pooling() -> None:
    """Refuse a pooler that shares sessions: locks, cursors and settings would pass to others.

    A connection with a session of its own always reaches one backend, and no other connection does.
    """
    with closing(connection.copy()) as other:
        ours = {_backend(connection) for _ in range(3)}
        theirs = {_backend(other) for _ in range(3)}
    if len(ours) > 1 or len(theirs) > 1 or ours == theirs:
        raise ImproperlyConfigured(
            "DFI_DATABASE_URL names a pooler, such as PgBouncer, in transaction or statement mode. "
            "DFI needs whole sessions: set pool_mode = session, or connect to PostgreSQL itself."
        )


def _backend(link: BaseDatabaseWrapper) -> int:
    with link.cursor() as cursor:
        cursor.execute("SELECT pg_backend_pid()")
        return int(cursor.fetchone()[0])
