"""A task may name its tenant: the PostgreSQL schema in which its models are looked up."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, transaction

from cowscore_django.errors import TaskError
from cowscore_django.live.rows import local_settings


@contextmanager
def in_tenant(schema: str | None) -> Iterator[None]:
    if not schema:
        yield
        return
    connection: Any = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        query = (
            "SELECT quote_ident(nspname) || ', ' || current_setting('search_path') FROM pg_namespace WHERE nspname = %s"
        )
        cursor.execute(query, [schema])
        found = cursor.fetchone()
    if found is None:
        raise TaskError(f"The task's tenant is {schema!r}, and the database has no schema of that name.")
    if not hasattr(connection, "set_schema"):
        with transaction.atomic(), local_settings({"search_path": found[0]}):
            yield
        return
    before = connection.tenant  # django-tenants sets the search path for each query
    connection.set_schema(schema)
    try:
        yield
    finally:
        connection.set_tenant(before)
