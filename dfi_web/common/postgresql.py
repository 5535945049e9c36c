"""Removing deleted rows from PostgreSQL's files, without keeping anyone waiting for long.

Only rewriting a table removes them. VACUUM FULL locks the table while it does so, which suits a
small one. A large one is copied while it stays in use, and the copy then takes its place.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import OperationalError, connection, transaction

LARGE_TABLE_BYTES = 4 * 2**20
_ROWS_A_STEP = 2000
_BUSY = {"55P03", "57014", "40P01"}  # a lock's or a statement's time ran out, or a deadlock
_COPY = "dfi_rewrite"  # the name of the copy, and of the trigger that keeps it up to date


def purge(tables: Sequence[str]) -> Iterator[None]:
    """Rewrite tables that have an `id`, and their statistics. It yields whenever it must wait."""
    with _session():
        while not _value("SELECT pg_try_advisory_lock(hashtext(%s))", _COPY):
            yield  # another worker is rewriting
        yield from _outlast_snapshots()
        for table in tables:
            if _value("SELECT pg_total_relation_size(%s)", table) > LARGE_TABLE_BYTES:
                yield from _replace_with_copy(table)
            else:
                yield from _patiently(partial(_run, f'VACUUM (FULL, ANALYZE) "{table}"'))
            yield from _patiently(partial(_forget_statistics_if_empty, table))
        # The planner's samples of names and notes have been replaced, but not yet removed.
        yield from _outlast_snapshots()
        yield from _patiently(partial(_run, "VACUUM FULL pg_catalog.pg_statistic"))


@contextmanager
def _session() -> Iterator[None]:
    """Wait only briefly for any lock, so that no queue forms behind this connection."""
    _run("SET lock_timeout = '200ms'")
    try:
        yield
    finally:
        _run("RESET lock_timeout; SELECT pg_advisory_unlock_all()")


def _run(sql: str, *parameters: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, parameters or None)
        return list(cursor.fetchall()) if cursor.description else []


def _value(sql: str, *parameters: Any) -> Any:
    return _run(sql, *parameters)[0][0]


def _patiently(step: Callable[[], object]) -> Iterator[None]:
    """Try a step until it gets its locks, yielding after each failure."""
    while True:
        try:
            step()
        except OperationalError as error:
            if getattr(error.__cause__, "sqlstate", "") not in _BUSY:
                raise
            yield
        else:
            return


def _outlast_snapshots() -> Iterator[None]:
    """Yield until nothing can see the database as it was before now.

    VACUUM keeps a deleted row for as long as any snapshot could still read it.
    """
    now = _value("SELECT pg_current_xact_id()::xid::text")
    older = """
        SELECT EXISTS (
            SELECT FROM pg_stat_activity
            WHERE age(backend_xmin) >= age(%s::xid)
            AND (datname = current_database() OR datname IS NULL)
        ) OR EXISTS (SELECT FROM pg_replication_slots WHERE age(xmin) >= age(%s::xid))
    """
    time.sleep(0.05)  # most transactions that are under way end within this
    while _value(older, now, now):
        yield


@transaction.atomic
def _forget_statistics_if_empty(table: str) -> None:
    """Drop an empty table's statistics, which ANALYZE keeps. Restating a column's type does so."""
    if _value(f'SELECT EXISTS (SELECT FROM "{table}")'):
        return
    sampled = """
        SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute
        WHERE attrelid = %s::regclass
        AND atttypid::regtype::text IN ('text', 'character varying', 'jsonb')
        AND attname IN (SELECT attname FROM pg_stats WHERE tablename = %s)
    """
    for column, kind in _run(sampled, table, table):
        _run(f'ALTER TABLE "{table}" ALTER COLUMN "{column}" TYPE {kind}')


def _replace_with_copy(table: str) -> Iterator[None]:
    """Copy a table's live rows in steps, while a trigger mirrors every change, and swap the two."""
    try:
        yield from _patiently(partial(_start_copy, table))
        every_step = f"""
            SELECT id FROM (SELECT id, row_number() OVER (ORDER BY id) AS n FROM "{table}") AS ids
            WHERE n % {_ROWS_A_STEP} = 1 ORDER BY id
        """
        starts = [start for (start,) in _run(every_step)]
        for start, end in zip(starts, [*starts[1:], None], strict=False):
            yield from _patiently(partial(_copy_rows, table, start, end))
        _run(f"ANALYZE {_COPY}")
        yield from _outlast_snapshots()  # a backup that began earlier would miss copied rows
        yield from _patiently(partial(_swap, table))
    finally:
        for _ in _patiently(_drop_copy):
            time.sleep(0.2)
    unchecked = """
        SELECT conrelid::regclass::text, conname FROM pg_constraint
        WHERE NOT convalidated AND %s::regclass IN (conrelid, confrelid)
    """
    for owner, name in _run(unchecked, table):
        yield from _patiently(partial(_run, f'ALTER TABLE {owner} VALIDATE CONSTRAINT "{name}"'))


def _drop_copy() -> None:
    _run(f"DROP FUNCTION IF EXISTS {_COPY} CASCADE; DROP TABLE IF EXISTS {_COPY}")


def _start_copy(table: str) -> None:
    _drop_copy()  # that of a worker that died
    _run(f"""
        CREATE TABLE {_COPY} (LIKE "{table}" INCLUDING ALL);
        CREATE FUNCTION {_COPY}() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
            IF TG_OP <> 'INSERT' THEN DELETE FROM {_COPY} WHERE id = OLD.id; END IF;
            IF TG_OP <> 'DELETE' THEN INSERT INTO {_COPY} SELECT NEW.*; END IF;
            RETURN NULL;
        END $$;
        CREATE TRIGGER {_COPY} AFTER INSERT OR UPDATE OR DELETE ON "{table}"
        FOR EACH ROW EXECUTE FUNCTION {_COPY}()
    """)


def _copy_rows(table: str, start: Any, end: Any) -> None:
    """Copy a range of rows, which are locked meanwhile so that none is copied as it is deleted."""
    within, bounds = (
        ("id >= %s", [start]) if end is None else ("id >= %s AND id < %s", [start, end])
    )
    rows = f'SELECT * FROM "{table}" WHERE {within} FOR SHARE'
    _run(f"INSERT INTO {_COPY} {rows} ON CONFLICT (id) DO NOTHING", *bounds)


@transaction.atomic
def _swap(table: str) -> None:
    """Put the copy in a table's place, with its keys, its indexes' names and its next id."""
    keys = _run(
        """
        SELECT conrelid::regclass::text, confrelid::regclass::text,
            conname, pg_get_constraintdef(oid)
        FROM pg_constraint WHERE contype = 'f' AND %s::regclass IN (conrelid, confrelid)
        """,
        table,
    )
    linked = {table, *(owner for owner, *_ in keys), *(target for _, target, *_ in keys)}
    _run("SET LOCAL statement_timeout = '300ms'")
    _run(f"LOCK TABLE {', '.join(sorted(linked))}")
    _run("SET LOCAL statement_timeout = 0")
    renames = list(zip(_indexes(_COPY), _indexes(table), strict=True))
    if sequence := _value("SELECT pg_get_serial_sequence(%s, 'id')", table):
        copied = _value("SELECT pg_get_serial_sequence(%s, 'id')", _COPY)
        _run(f"SELECT setval(%s, last_value, is_called) FROM {sequence}", copied)
    for owner, _, name, _ in keys:
        _run(f'ALTER TABLE {owner} DROP CONSTRAINT "{name}"')
    _run(f'DROP TABLE "{table}"; ALTER TABLE {_COPY} RENAME TO "{table}"')
    for new, old in renames:
        _run(f'ALTER INDEX "{new}" RENAME TO "{old}"')
    if sequence:
        _run(f"ALTER SEQUENCE {copied} RENAME TO {sequence.rpartition('.')[2]}")
    for owner, _, name, definition in keys:
        _run(f'ALTER TABLE {owner} ADD CONSTRAINT "{name}" {definition} NOT VALID')


def _indexes(table: str) -> list[str]:
    """List a table's indexes in an order that depends only on what they are."""
    ordered = """
        SELECT relname FROM pg_index JOIN pg_class ON pg_class.oid = indexrelid
        WHERE indrelid = %s::regclass
        ORDER BY indisprimary, indisunique, split_part(pg_get_indexdef(indexrelid), ' USING ', 2)
    """
    return [name for (name,) in _run(ordered, table)]
