"""Care of SQLite's write-ahead log, which keeps the old pages of deleted rows."""

import time

from django.db import connection

_WAIT_MILLISECONDS = 100
_PAUSE_SECONDS = 0.1
_TRIES = 10


def empty_log() -> bool:
    """Empty the log, and say whether that worked. It cannot while a long read is under way.

    A checkpoint holds up every writer while it waits for readers, so each try waits only briefly.
    """
    with connection.cursor() as cursor:
        (usual_wait,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute(f"PRAGMA busy_timeout = {_WAIT_MILLISECONDS}")
        try:
            for _ in range(_TRIES):
                is_busy, _, _ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
                if not is_busy:
                    return True
                time.sleep(_PAUSE_SECONDS)
            return False
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual_wait}")
