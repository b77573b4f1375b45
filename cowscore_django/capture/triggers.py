"""Put the capture trigger on every table, and take it off again, without making production queue behind us."""

from __future__ import annotations

import hashlib
import time
from dataclasses import dataclass
from typing import Any

from django.apps import apps
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from cowscore_django.database import execute, queries
from cowscore_django.driver import Driver, problem, psycopg, require, sql

_SQL = queries(__file__)
_VERSION = hashlib.sha256(_SQL["function"].encode()).hexdigest()[:16]
_NAME = "0_cowscore"  # triggers fire by name, and ours must see a row before the host's triggers change it again
_ROUNDS = 5


@dataclass(frozen=True)
class Coverage:
    oid: int
    schema: str
    table: str
    partitioned: bool
    owned: bool
    enabled: bool | None  # None: there is no trigger
    outdated: str | None  # the name of a trigger that an earlier release made

    def __str__(self) -> str:
        return f"{self.schema}.{self.table}"


def coverage(driver: Driver) -> list[Coverage]:
    """Every table that the host can write to."""
    own = [model._meta.db_table for model in apps.get_app_config("cowscore").get_models(include_auto_created=True)]
    return [Coverage(*row) for row in execute(driver, _SQL["coverage"], [[*own, "django_migrations"]])]


def exist(connection: BaseDatabaseWrapper) -> bool:
    """Works on any driver. `migrate` adds none on psycopg2, so such a site can still uninstall."""
    with connection.cursor() as cursor:
        cursor.execute(_SQL["functions"])
        return bool(cursor.fetchall())


def is_current(driver: Driver) -> bool:
    home = execute(driver, _SQL["home"]).fetchone()
    return home is not None and home[1] == _VERSION


def install(driver: Driver) -> list[str]:
    """Add what is missing; what is there already takes no lock. Returns the tables that stayed locked."""
    home = execute(driver, _SQL["home"]).fetchone()
    if home is None:  # `migrate cowscore zero`, or only other apps have been migrated
        return uninstall(driver)
    function = sql.Identifier(home[0], "cowscore_capture")
    if home[1] != _VERSION:
        execute(driver, _query("function", function=function))
        execute(driver, sql.SQL("COMMENT ON FUNCTION {}() IS {}").format(function, _VERSION))
    return _run_briefly(
        driver,
        {
            str(table): _query(
                "trigger",
                # ATTACH PARTITION fails if the new partition has a trigger with the name of one on its parent.
                name=sql.Identifier(table.outdated or (f"{_NAME}_{table.oid}" if table.partitioned else _NAME)),
                table=sql.Identifier(table.schema, table.table),
                function=function,
            )
            for table in coverage(driver)
            if table.owned and (table.enabled is None or (table.enabled and table.outdated))
        },
    )


def uninstall(driver: Driver) -> list[str]:
    """Remove the triggers, then their function. Returns the tables that stayed locked."""
    require()
    drop = sql.SQL("DROP TRIGGER IF EXISTS {} ON {}")
    locked = _run_briefly(
        driver,
        {
            f"{schema}.{table}": drop.format(sql.Identifier(name), sql.Identifier(schema, table))
            for schema, table, name in execute(driver, _SQL["installed"]).fetchall()
        },
    )
    if not locked:
        for (schema,) in execute(driver, _SQL["functions"]).fetchall():
            execute(driver, sql.SQL("DROP FUNCTION {}()").format(sql.Identifier(schema, "cowscore_capture")))
    return locked


def after_migrate(using: str, verbosity: int = 1, stdout: Any = None, **kwargs: Any) -> None:
    connection = connections[using]
    if using != DEFAULT_DB_ALIAS or problem():
        return
    connection.ensure_connection()
    with connection.wrap_database_errors:
        locked = install(connection.connection)
    if locked and verbosity:
        print(
            f"cowscore: {', '.join(locked)} stayed locked, so the capture trigger was left as it was. "
            "Sessions refuse to write to a table without it. Run `migrate` again when it is quieter.",
            file=stdout,
        )


def _query(which: str, **parts: sql.Composable) -> sql.Composed:
    return sql.SQL(_SQL[which]).format(**parts)


def _run_briefly(driver: Driver, statements: dict[str, sql.Composed]) -> list[str]:
    """A transaction for each table. Writers queue behind a waiting lock, so wait briefly and come back later."""
    for attempt in range(_ROUNDS):
        for table, statement in list(statements.items()):
            try:
                with driver.transaction():
                    (usual,) = execute(driver, "SHOW lock_timeout").fetchone() or ("0",)
                    execute(driver, "SET LOCAL lock_timeout = '100ms'")
                    execute(driver, statement)
                    execute(driver, "SELECT set_config('lock_timeout', $1, true)", [usual])  # in case of an outer block
            except psycopg.errors.LockNotAvailable:
                continue
            except (psycopg.errors.DuplicateObject, psycopg.errors.UndefinedTable):
                pass  # another `migrate` got there first
            del statements[table]
        if not statements:
            break
        time.sleep(0.2 * attempt)
    return list(statements)
