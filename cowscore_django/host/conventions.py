"""The rules that need only a table's description. Imports no Django, so the scorer's core shares them."""

import hashlib
import re
from collections.abc import Collection, Iterable

from cowscore_django.rows.changes import Values
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

# Records of who signed in, who used the admin, and which tasks ran. They say how a thing was done, not what was done.
BOOKKEEPING = Selectors(
    [
        *("sessions.Session", "django_session", "admin.LogEntry", "*.last_login"),
        *(f"django_celery_results.{model}" for model in ("TaskResult", "GroupResult", "ChordCounter")),
        "django_dramatiq.Task",
    ]
)

# The columns that can serve as a row's name, best first.
TITLES = ("title", "name", "label", "subject", "summary", "username", "slug", "body", "text")

# The usual names of columns that record when, or by whom, a row was last saved or was created.
UPDATE_STAMP = re.compile(r"(date_|last_)?(updated|modified|changed|edited)(_at|_on|_date|_time|_by|_by_id)?")
CREATION_TIME = re.compile(r"(date_)?(created|added|joined)(_at|_on|_date|_time)?")
_AUTHOR = re.compile(r"\w+_by(_id)?")

# How the names of logs, histories, search indexes and the like end. A name is a hint, and never enough by itself.
_LOG_NAME = re.compile(
    r"(?<![a-z])(log|history|activity|activitie|event|audit|trail|revision|version|change|notification|index|sequence)s?"
    r"( entry| entrie| record| item)?s?$"
)

# What a SOFT_DELETE column holds while its row is not deleted, in PostgreSQL's text form.
NOT_DELETED = (None, "", "f", "0")

_MOST_LINK_COLUMNS = 3  # besides its foreign keys; a row with more is an object in its own right


def name_words(name: str) -> list[str]:
    """In order and in lower case: ["api", "activity", "log"] for APIActivityLog or api_activity_log."""
    return [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def is_named_as_log(table: Table) -> bool:
    return bool(_LOG_NAME.search(" ".join(name_words(table.label.rpartition(".")[2]))))


def row_digest(values: Values) -> str:
    return hashlib.sha256(repr(sorted(values.items())).encode()).hexdigest()


def soft_delete_columns(table: Table, soft_delete: Selectors) -> frozenset[str]:
    """A selector for the whole table names no field, and so marks nothing as deleted."""
    return frozenset() if soft_delete.table(table) else soft_delete.columns(table)


def has_delete_mark(columns: Iterable[str], values: Values) -> bool:
    """Whether one of these SOFT_DELETE columns is set in `values`."""
    return any(values.get(name) not in NOT_DELETED for name in columns)


def gains_delete_mark(columns: Collection[str], before: Values, after: Values) -> bool:
    """Whether an update from `before` to `after` is a soft delete."""
    return has_delete_mark(columns, after) and not has_delete_mark(columns, before)


def link_columns(table: Table, candidates: Iterable[str], generic_keys: Collection[str]) -> tuple[str, ...]:
    """
    The columns that identify a many-to-many link. Empty if the table's rows are not links.

    A link has two or more foreign keys, no title and few other columns. It is the same link under any primary key,
    whoever made it and whenever. `candidates` are the columns whose values the host does not generate.
    """
    stamps = (UPDATE_STAMP, CREATION_TIME, _AUTHOR)
    columns = tuple(name for name in candidates if not any(stamp.fullmatch(name) for stamp in stamps))
    ends = sum(bool(table.column(name).references) or name in generic_keys for name in columns)
    small = len(columns) - ends <= _MOST_LINK_COLUMNS and set(TITLES).isdisjoint(table.by_name)
    return columns if ends > 1 and small else ()
