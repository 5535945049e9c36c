"""The last id that each table gave out.

The audit trail names subjects by number, so a deleted row's id must never be given out again.
"""

from collections.abc import Mapping

from django.db import connection
from django.db.backends.utils import CursorWrapper
from django.db.migrations import RenameModel
from django.db.migrations.loader import MigrationLoader

_POSTGRESQL_SEQUENCES = """
    SELECT table_name, pg_get_serial_sequence(quote_ident(table_name), column_name)
    FROM information_schema.columns
    WHERE table_schema = current_schema() AND is_identity = 'YES'
"""


def read() -> dict[str, int]:
    """Return the last id of each table. One that has given out none may be left out."""
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            last_ids = {}
            for table, sequence in _postgresql_sequences(cursor).items():
                cursor.execute(f"SELECT last_value, is_called FROM {sequence}")
                value, is_given_out = cursor.fetchone()
                last_ids[table] = value if is_given_out else value - 1
            return last_ids
        if not connection.introspection.table_names():  # SQLite makes its own with the first one
            return {}
        cursor.execute("SELECT name, seq FROM sqlite_sequence")
        return dict(cursor.fetchall())


def raise_to(floors: Mapping[str, int]) -> None:
    """Make each table's next id higher than its floor. Tables that do not exist are skipped."""
    present = read()
    tables = connection.introspection.table_names()
    with connection.cursor() as cursor:
        for table, floor in floors.items():
            if table not in tables or floor <= present.get(table, 0):
                continue
            if connection.vendor == "postgresql":
                sequence = _postgresql_sequences(cursor)[table]
                cursor.execute("SELECT setval(%s, %s)", [sequence, floor])
            elif table in present:
                cursor.execute(
                    "UPDATE sqlite_sequence SET seq = max(seq, %s) WHERE name = %s", [floor, table]
                )
            else:
                cursor.execute(
                    "INSERT INTO sqlite_sequence (name, seq) VALUES (%s, %s)", [table, floor]
                )


def _postgresql_sequences(cursor: CursorWrapper) -> dict[str, str]:
    cursor.execute(_POSTGRESQL_SEQUENCES)
    return dict(cursor.fetchall())


def renames() -> list[tuple[str, str]]:
    """List each table that a migration renames, oldest first, as its old and its new name."""
    migrations = MigrationLoader(None).disk_migrations
    return [
        (f"{app}_{operation.old_name.lower()}", f"{app}_{operation.new_name.lower()}")
        for (app, _), migration in sorted(migrations.items())
        for operation in migration.operations
        if isinstance(operation, RenameModel)
    ]
