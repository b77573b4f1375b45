"""One database, seen from outside any session: its checksums, and a snapshot to go back to."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg import sql

HOST_TABLES = r"""
    SELECT n.nspname, c.relname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind = 'r' AND n.nspname !~ '^(pg_|information_schema$)' AND c.relname NOT LIKE 'cowscore\_%'
    ORDER BY 1, 2
"""
CHECKSUM = "SELECT {}, md5(coalesce(string_agg(md5(ROW(t.*)::text), '' ORDER BY md5(ROW(t.*)::text)), '')) FROM {} t"


@dataclass(frozen=True)
class Database:
    url: str = field(repr=False)

    @property
    def name(self) -> str:
        return urlsplit(self.url).path.lstrip("/")

    @property
    def identifier(self) -> sql.Identifier:
        return sql.Identifier(self.name)

    def connect(self, **options: Any) -> psycopg.Connection[tuple[Any, ...]]:
        """A plain psycopg connection, in autocommit unless told otherwise."""
        return psycopg.connect(self.url, **{"autocommit": True, **options})

    def query(self, statement: str | sql.Composed, params: Sequence[Any] | None = None) -> list[tuple[Any, ...]]:
        """Run and commit one statement."""
        with self.connect() as connection:
            cursor = connection.execute(statement, params)
            return cursor.fetchall() if cursor.description else []

    def checksums(self) -> dict[str, str]:
        """A digest of the committed rows of every table that is not cowscore's."""
        parts = [sql.SQL(CHECKSUM).format(name, table) for name, table in self.tables().items()]
        return dict(self.query(sql.SQL(" UNION ALL ").join(parts))) if parts else {}

    def tables(self) -> dict[str, sql.Identifier]:
        return {
            name if schema == "public" else f"{schema}.{name}": sql.Identifier(schema, name)
            for schema, name in self.query(HOST_TABLES)
        }


class Snapshot:
    """The rows of the host's tables as they are now. Sequences are left to advance."""

    def __init__(self, database: Database, skip: Sequence[str] = ()) -> None:
        self._database = database
        self._checksums = database.checksums()
        self._tables = {name: table for name, table in database.tables().items() if name not in skip}
        self._rows: dict[str, bytes] = {}
        with database.connect() as connection:
            for name, table in self._tables.items():
                with connection.cursor().copy(sql.SQL("COPY {} TO STDOUT").format(table)) as copy:
                    self._rows[name] = b"".join(copy)

    def restore(self) -> None:
        """Rewrite the tables that differ. Django's foreign keys are deferred, so their order does not matter."""
        now = self._database.checksums()
        with self._database.connect(autocommit=False) as connection:
            connection.execute("SET LOCAL lock_timeout = '30s'")
            for name, table in self._tables.items():
                if now[name] != self._checksums[name]:
                    connection.execute(sql.SQL("DELETE FROM {}").format(table))
                    with connection.cursor().copy(sql.SQL("COPY {} FROM STDIN").format(table)) as copy:
                        copy.write(self._rows[name])
