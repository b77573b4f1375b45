"""The host's other database aliases. A copy of the default database joins the session; any other is only read."""

import re
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, DatabaseError, connections

from cowscore_django.capture.statements import text_of
from cowscore_django.context import Active, outside
from cowscore_django.database import backend
from cowscore_django.errors import CowscoreError, Unsupported
from cowscore_django.isolation.connection.sql_rules import classify

_BOOKKEEPING = re.compile(r'(BEGIN|(ROLLBACK TO |RELEASE )?SAVEPOINT ["`\w]+)$')  # Django's own, for atomic()


@cache
def joins(alias: str) -> bool:
    if alias == DEFAULT_DB_ALIAS:
        return True
    if alias not in connections.settings or backend(alias).vendor != "postgresql":
        return False
    default, other = connections.settings[DEFAULT_DB_ALIAS], connections.settings[alias]
    if other["TEST"].get("MIRROR") == DEFAULT_DB_ALIAS:
        return True
    if other["NAME"] != default["NAME"] or _search_path(other) != _search_path(default):
        return False
    if all(str(other[key]) == str(default[key]) for key in ("HOST", "PORT")):
        return True
    try:
        with outside():
            (cluster, standby, started), (our_cluster, _, our_start) = _server(alias), _server(DEFAULT_DB_ALIAS)
            return bool(cluster == our_cluster and (standby or started == our_start))
    except DatabaseError as error:
        raise Unsupported(
            f'cowscore cannot tell whether the database {alias!r} is a replica. If so, give it "TEST": '
            '{"MIRROR": "default"}.'
        ) from error


def _search_path(settings: dict[str, Any]) -> list[str]:
    return re.findall(r"search_path=(\S+)", settings["OPTIONS"].get("options", ""))


def _server(alias: str) -> Any:
    """A physical replica shares its primary's identifier. So does a restored backup, but that one is not a standby."""
    with connections[alias].cursor() as cursor:
        cursor.execute(
            "SELECT system_identifier, pg_is_in_recovery(), pg_postmaster_start_time() FROM pg_control_system()"
        )
        return cursor.fetchone()


class ReadOnlyCursor:
    """Stands between Django and the driver's cursor for a database that the session does not cover."""

    def __init__(self, cursor: Any, alias: str, active: Active) -> None:
        self._cursor, self._alias, self._active = cursor, alias, active

    def __getattr__(self, name: str) -> Any:
        if name in ("executemany", "executescript", "callproc", "copy", "stream"):
            raise self._refusal()
        return getattr(self._cursor, name)

    def __iter__(self) -> Any:
        return iter(self._cursor)

    def execute(self, query: Any, *args: Any, **kwargs: Any) -> Any:
        text = text_of(query, self._cursor)
        try:
            allowed = _BOOKKEEPING.match(text) or classify(text.replace("`", '"')).reads_only
        except Unsupported:
            allowed = False
        if not allowed:
            raise self._refusal()
        return self._cursor.execute(query, *args, **kwargs)

    def _refusal(self) -> CowscoreError:
        why = f"A session covers only the default database, so it may only read from {self._alias!r}."
        return self._active.refuse(Unsupported(why))
