"""Care of the embedded broker: kombu's SQL transport on a SQLite file.

This knows the transport's tables and overrides its `_get`, so pyproject.toml bounds kombu and
SQLAlchemy to the tested versions.
"""

import sqlite3
from contextlib import closing
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import sqlalchemy

from dfi_web.celery import app
from dfi_web.jobs.models import Queue

_SCHEME = "sqla+sqlite:///"
_ANY_WAITING = """
    SELECT 1 FROM kombu_message JOIN kombu_queue ON kombu_queue.id = queue_id
    WHERE visible = 1 AND name = ? LIMIT 1
"""


def _execute(statement: str) -> None:
    with closing(sqlite3.connect(settings.BROKER_FILE, timeout=30)) as db, db:
        db.execute(statement)


def is_embedded() -> bool:
    return settings.CELERY_BROKER_URL.startswith(_SCHEME)


def prepare() -> None:
    """Create the tables and queues before several processes race to."""
    if is_embedded():
        _execute("PRAGMA journal_mode=WAL")
        with app.connection_for_write() as connection:
            for queue in Queue.values:
                connection.default_channel.queue_declare(queue)


def poll_every(seconds: float) -> None:
    """Make this process look for messages so often, with a query that takes no lock.

    The transport passes its options on to SQLAlchemy, so both are set on its class.
    """
    if not is_embedded():
        return
    database = sqlite3.connect(settings.BROKER_FILE, timeout=30, check_same_thread=False)

    class Channel(sqlalchemy.Channel):
        def _get(self, queue: str, timeout: float | None = None) -> Any:
            # The transport's own look takes a write lock and enough time to slow a training run.
            if not database.execute(_ANY_WAITING, [queue]).fetchall():
                raise Empty
            return super()._get(queue)  # type: ignore[no-untyped-call]

    sqlalchemy.Transport.Channel = Channel
    sqlalchemy.Transport.polling_interval = seconds


def check() -> None:
    """Raise if the broker cannot be reached."""
    with app.connection_for_write() as connection:
        connection.ensure_connection(max_retries=0)


def tidy() -> None:
    """Delete the delivered messages, which the transport would keep for good."""
    if is_embedded():
        _execute("DELETE FROM kombu_message WHERE NOT visible")
