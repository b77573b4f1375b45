"""
What is bookkeeping on this host: its settings, Django's own records, and those of well-known packages.

The packages are recognised by their models' base classes, so a subclass or a swapped model counts, and an app of the
host's that has the same label does not. None of them is imported.
"""

import sys
from functools import cache

from django.conf import settings

from cowscore_django.conf import config
from cowscore_django.host.conventions import BOOKKEEPING
from cowscore_django.host.models import Model, all_models, model_of
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

# By top-level module: the classes whose rows only record what happened elsewhere. What a person manages through these
# packages is left out, such as a lock-out in axes, which is lifted by deleting its AccessAttempt.
_RECORDS = {
    "auditlog": ("AbstractLogEntry", "LogEntry"),
    "axes": ("AccessLog", "AccessFailureLog"),
    "django_tasks": ("DBTaskResult",),
    "django_tasks_db": ("DBTaskResult",),
    "easyaudit": ("CRUDEvent", "LoginEvent", "RequestEvent"),
    "pghistory": ("Event", "Context"),
    "rest_framework_tracking": ("BaseAPIRequestLog",),
    "reversion": ("Revision", "Version"),
    "silk": ("Request", "Response", "SQLQuery", "Profile"),
    "simple_history": ("HistoricalChanges",),
    "watson": ("SearchEntry",),
}


@cache
def package_records() -> Selectors:
    """The installed models of audit, history and profiling packages. A score stores this list with its settings."""
    found = (model for model in all_models() if not model._meta.proxy and _is_record(model))
    return Selectors(sorted(model._meta.label for model in found))


def unscored() -> Selectors:
    """Every table and column that a score leaves out, whatever the task."""
    return config().unscored | BOOKKEEPING | package_records()


def is_package_row(table: Table, change: RowChange | NetRow) -> bool:
    """Whether a package added this row of its own accord. Deleting or altering an audit entry is someone's work."""
    return change.action == "insert" and (package_records().table(table) or is_placeholder(table, change.after))


def has_placeholders(table: Table) -> bool:
    model = model_of(table)
    return model is not None and _inherits(model, "constance", ("Constance",))


def is_placeholder(table: Table, row: Values) -> bool:
    """Whether a new row means the same as none: django-constance stores a setting's default when it is first read."""
    if not has_placeholders(table) or not (codecs := sys.modules.get("constance.codecs")):
        return False
    name = (row.get("key") or "").removeprefix(getattr(settings, "CONSTANCE_DATABASE_PREFIX", ""))
    declared = getattr(settings, "CONSTANCE_CONFIG", {}).get(name)
    try:
        return bool(declared and codecs.loads(row.get("value")) == declared[0])
    except (TypeError, ValueError):
        return False


def _is_record(model: Model) -> bool:
    if owner := model._meta.auto_created:  # the link table of a many-to-many field
        return _is_record(owner)  # type: ignore[arg-type]
    return any(_inherits(model, package, names) for package, names in _RECORDS.items())


def _inherits(model: Model, package: str, names: tuple[str, ...]) -> bool:
    return any(base.__name__ in names and base.__module__.partition(".")[0] == package for base in model.__mro__)
