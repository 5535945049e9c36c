"""Care of the embedded broker: kombu's SQL transport on a SQLite file."""

import sqlite3
from contextlib import closing

from django.conf import settings

from dfi_web.celery import app
from dfi_web.jobs.models import Queue

_SCHEME = "sqla+sqlite:///"


def _execute(statement: str) -> None:
    with closing(sqlite3.connect(settings.CELERY_BROKER_URL.removeprefix(_SCHEME), 30)) as db, db:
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
    """The transport passes its options to SQLAlchemy, so the interval is set on its class."""
    if is_embedded():
        from kombu.transport.sqlalchemy import Transport

        Transport.polling_interval = seconds


def tidy() -> None:
    """The transport never deletes a delivered message."""
    if is_embedded():
        _execute("DELETE FROM kombu_message WHERE NOT visible")
