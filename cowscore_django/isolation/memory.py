"""Django keeps sites and content types in each process's memory. Nothing of a session may stay there."""

import copy
from typing import Any

from django.db import DEFAULT_DB_ALIAS
from django.http.request import split_domain_port

from cowscore_django.context import Active
from cowscore_django.database import execute, on_journal
from cowscore_django.driver import psycopg, sql
from cowscore_django.hooks import Function, divert, on_import

_IS_REAL = "SELECT FROM {} WHERE id = $1 AND app_label = $2 AND model = $3"


def install() -> None:
    on_import("django.contrib.sites.models", _patch_sites)
    on_import("django.contrib.contenttypes.models", lambda m: divert(m.ContentTypeManager, "_add_to_cache", _add_type))


def _patch_sites(module: Any) -> None:
    """A session reads its site afresh each time. The cached object is shared, so even editing it would leak."""
    divert(module.SiteManager, "_get_site_by_id", lambda active, get, manager, site_id: manager.get(pk=site_id))
    divert(module.SiteManager, "_get_site_by_request", _site_by_request)


def _site_by_request(active: Active, get: Function, manager: Any, /, request: Any) -> Any:
    host = request.get_host()
    try:
        return manager.get(domain__iexact=host)
    except manager.model.DoesNotExist:
        return manager.get(domain__iexact=split_domain_port(host)[0])


def _add_type(active: Active, add: Function, manager: Any, /, using: str, ct: Any) -> None:
    """Content types are asked for all the time, so one that production has too is still cached."""
    if using != DEFAULT_DB_ALIAS and active.database.wrapper(using) is None:
        add(manager, using, ct)
    elif on_journal(lambda driver: _is_real(driver, ct)):
        add(manager, using, copy.copy(ct))


def _is_real(driver: Any, ct: Any) -> bool:
    try:
        query = sql.SQL(_IS_REAL).format(sql.Identifier(ct._meta.db_table))
        return bool(execute(driver, query, [ct.pk, ct.app_label, ct.model]).rowcount)
    except psycopg.ProgrammingError:  # each tenant has the table in a schema of its own
        return False
