"""Prove isolation on the real database, with a write that would be harmless even if it got out."""

from django.db import connection

from cowscore_django.capture import catalog, triggers
from cowscore_django.context import current, outside
from cowscore_django.database import execute, queries
from cowscore_django.driver import Driver, sql
from cowscore_django.errors import Unsupported
from cowscore_django.models import Session
from cowscore_django.rows.tables import Table
from cowscore_django.sessions import inspect, open_session, operation

SQL = queries(__file__)


def probe(real: Driver) -> str:
    """Says what was proved, or raises."""
    session = open_session(agent="cowscore doctor")
    try:
        with operation(session, "probe"):
            pass
        if not session.operations.exists():
            raise Unsupported("The probe's operation did not reach the journal.")
        inspect(session, _try_to_commit)
        table = _subject(real)
        if table is None:
            return "COMMIT is refused and the journal is written; no table has a row to try a write on"
        inspect(session, lambda: _write(table, real))
        return f"a write to {table.name} was captured, and seen only inside its session; COMMIT is refused"
    finally:
        Session.objects.filter(pk=session.pk).delete()


def _try_to_commit() -> None:
    result = connection.connection.pgconn.exec_(b"COMMIT")
    if b"can never commit" not in result.error_message:
        raise Unsupported("PostgreSQL let a session's transaction commit.")


def _write(table: Table, real: Driver) -> None:
    active, driver = current(), connection.connection
    assert active
    column = next(c.name for c in reversed(table.columns) if not c.generated and c.default != "identity")
    names = {"table": sql.Identifier(table.schema, table.relname), "column": sql.Identifier(column)}
    [(version,)] = driver.execute(sql.SQL(SQL["touch"]).format(**names))
    active.database.collect()
    if not active.draft.changes:
        raise Unsupported(f"A write to {table.name} was not captured.")
    seen = sql.SQL(SQL["seen"]).format(**names)
    inside = execute(driver, seen, [version]).fetchone()
    with outside():
        elsewhere = execute(real, seen, [version]).fetchone()
    if (inside, elsewhere) != ((True,), (False,)):
        raise Unsupported(f"A write to {table.name} was not isolated.")


def _subject(real: Driver) -> Table | None:
    """The smallest table with a row, and none of the host's triggers."""
    covered = [table.oid for table in triggers.coverage(real) if table.enabled and not table.partitioned]
    for oid in sorted(covered, key=lambda oid: execute(real, SQL["small"], [oid]).fetchone() or ()):
        relation = catalog.by_oid(real, [oid])[oid]
        table = relation.table
        has_row = sql.SQL("SELECT FROM {} LIMIT 1").format(sql.Identifier(table.schema, table.relname))
        if not relation.triggered and len(table.columns) > 1 and execute(real, has_row).rowcount:
            return table
    return None
