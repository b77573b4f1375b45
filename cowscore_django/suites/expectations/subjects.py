"""Find the rows that `where` means, and describe rows so that they can be stored."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import FieldError, ValidationError
from django.db import DEFAULT_DB_ALIAS, DataError, IntegrityError, ProgrammingError, transaction
from django.db.models import QuerySet
from django.db.models.expressions import Col

from cowscore_django.errors import TaskError
from cowscore_django.host.models import Model, key_fields, table_owners
from cowscore_django.host.names import display_names
from cowscore_django.host.soft_deletes import alive
from cowscore_django.redaction import Masker
from cowscore_django.suites.fields import Key, as_text, every_row, keys_in, with_keys
from cowscore_django.suites.problems import Mistake
from cowscore_django.suites.queries.conditions import condition, own_fields

_MOST_NAMES = 100  # each may cost the host's `__str__` a query


@contextmanager
def blaming(what: str, how: str = "cannot be checked") -> Iterator[None]:
    """Report a failing lookup as the fault of `what`. One that was valid at loading can break after a migration."""
    try:
        with transaction.atomic(DEFAULT_DB_ALIAS):
            yield
    except (
        Mistake,
        FieldError,
        ValidationError,
        DataError,
        IntegrityError,
        ProgrammingError,
        ValueError,
        TypeError,
    ) as error:
        cause = "".join(str(error).strip().splitlines()[:1])
        raise TaskError(f"{what} {how}: {Masker().prose(cause)}") from error


def find(model: Model, where: Any, wanted: Any, most: int) -> tuple[list[Key], bool]:
    """
    Soft-deleted rows are left out, and so are those that the default manager hides, unless the task names the field
    that hides them. Rows that only the manager hides are found after all when there are no others, and then the second
    result is true.
    """
    if keys := keys_in(matching(model, where, wanted, hidden=False)[:most]):
        return keys, False
    keys = keys_in(matching(model, where, wanted, hidden=True)[:most])
    return keys, bool(keys)


def matching(model: Model, where: Any, wanted: Any, hidden: bool) -> QuerySet[Any]:
    """The rows that `where` means. With `hidden`, also those that the default manager hides."""
    named = own_fields(model, where) + own_fields(model, wanted)
    rows = every_row(model).filter(alive(model, unless=named), condition(model, where)).order_by("pk")
    visible = None if hidden else _visible(model, named)
    return rows if visible is None else rows.filter(pk__in=visible)


def _visible(model: Model, named: list[Any]) -> QuerySet[Any] | None:
    try:
        rows = model._default_manager.all().using(DEFAULT_DB_ALIAS)
    except Exception:  # a tenant's manager may refuse to work outside a request
        return None
    if rows.query.is_empty():  # or it may find nothing there, which says nothing about any row
        return None
    hiding = set(_columns(rows.query.where))
    return rows.order_by().values("pk") if rows.query.where and hiding.isdisjoint(named) else None


def _columns(node: Any) -> Iterator[Any]:
    if isinstance(node, Col):
        yield node.target
    elif hasattr(node, "get_source_expressions"):
        for part in node.get_source_expressions():
            yield from _columns(part)


def describe(model: Model, keys: list[Key], named: bool = True) -> list[dict[str, Any]]:
    """Each row's key and name, and its keys in its parents' tables."""
    described: dict[Key, dict[str, Any]] = {key: {"key": list(key)} for key in keys}
    if keys and (parents := table_owners(model)[1:]):
        columns = as_text([model._meta.pk, *(parent._meta.pk for parent in parents)])
        for key, *others in with_keys(model, keys).values_list(*columns):
            described[key,]["parents"] = others
    if keys and named:
        for key, name in _names(model, keys[:_MOST_NAMES]):
            described[key]["name"] = name
    return list(described.values())


def _names(model: Model, keys: list[Key]) -> list[tuple[Key, str]]:
    aliases = {f"cowscore_key_{index}": text for index, text in enumerate(as_text(key_fields(model)))}
    rows = with_keys(model, keys).annotate(**aliases)
    return [(tuple(getattr(row, alias) for alias in aliases), name) for row, name in display_names(rows)]
