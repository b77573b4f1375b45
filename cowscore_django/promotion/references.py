"""Which rows a row refers to: by foreign key, or by generic foreign key."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from uuid import UUID

from django.apps import apps
from django.core.exceptions import ObjectDoesNotExist

from cowscore_django.capture.catalog import model_of
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table

Target = tuple[str, str, str]  # table, column and value

_CONTENT_TYPES = "django_content_type"
_OBJECT_COLUMNS = ("object_id", "object_pk")


@dataclass(frozen=True)
class Link:
    column: str
    target: Target
    generic: bool = False


class References:
    def __init__(self) -> None:
        self._generic: dict[str, list[tuple[str, str]]] = {}

    def links(self, table: Table, row: Values, columns: Collection[str]) -> Iterator[Link]:
        """The references in `row` that involve one of `columns`."""
        for name in columns:
            references, value = table.column(name).references, row.get(name)
            if references and value is not None:
                yield Link(name, (*references, value))
        if table.name not in self._generic:
            self._generic[table.name] = _generic_keys(table)
        for type_column, id_column in self._generic[table.name]:
            if (type_column in columns or id_column in columns) and (
                target := _generic_target(row.get(type_column), row.get(id_column))
            ):
                yield Link(id_column, target, generic=True)


def _generic_keys(table: Table) -> list[tuple[str, str]]:
    """Pairs of columns: the content type's, and the object's."""
    if not apps.is_installed("django.contrib.contenttypes"):
        return []
    model = model_of(table)
    columns = {name: column.name for column in table.columns for name in (column.field, column.name)}
    declared = [
        (columns[type_field], columns[id_field])
        for field in (model._meta.private_fields if model else ())
        if (type_field := getattr(field, "ct_field", "")) in columns
        and (id_field := getattr(field, "fk_field", "")) in columns
    ]
    # Many logs have the two columns and no GenericForeignKey, the admin's own among them.
    types = [column.name for column in table.columns if column.references and column.references[0] == _CONTENT_TYPES]
    return declared or [(name, other) for name in types for other in _OBJECT_COLUMNS if other in table.by_name]


def _generic_target(content_type: str | None, value: str | None) -> Target | None:
    if content_type is None or not value:
        return None
    from django.contrib.contenttypes.models import ContentType

    try:
        model = ContentType.objects.get_for_id(int(content_type)).model_class()
    except ObjectDoesNotExist:
        return None
    if model is None or not model._meta.pk.column:
        return None
    return model._meta.db_table, model._meta.pk.column, as_uuid(value) or value


def as_uuid(text: str) -> str | None:
    """PostgreSQL's spelling, if the text is a UUID. A text column may hold one without its hyphens."""
    try:
        return str(UUID(text)) if len(text) in (32, 36) else None
    except ValueError:
        return None
