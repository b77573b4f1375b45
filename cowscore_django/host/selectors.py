"""Apply selectors to models and fields, and validate them. The matching itself is done by `rows.selectors`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from django.apps import apps

from cowscore_django.host.models import (
    Model,
    all_models,
    fields_of,
    model_for_label,
    model_for_table,
    proxies_of,
    table_name,
    table_owners,
)
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Column, Table
from cowscore_django.spelling import nearest

ColumnsOf = Callable[[str], Sequence[str]]  # a table's columns in the database; none if there is no such table

_FORMS = 'A selector is "app.Model", "app.Model.field", "*.field" or the name of a table.'


class UnknownName(Exception):
    """A selector, or a model's or field's name, that matches nothing."""

    def __init__(self, problem: str, name: str = "", choices: Iterable[str] = ()) -> None:
        super().__init__(problem)
        self.name, self.choices = name, list(choices)

    def hint(self, quote: str = '"') -> str:
        return nearest(self.name, self.choices, quote) or _FORMS


def aliases_of(model: Model) -> list[str]:
    """Other selectors for the model's table: its proxies, and the many-to-many fields whose links it holds."""
    names = [proxy._meta.label for proxy in proxies_of(model)]
    for owner in apps.get_models():
        for field in owner._meta.local_many_to_many:
            if field.remote_field.through is model:
                names += [f"{owner._meta.label}.{field.name}", f"*.{field.name}"]
    return names


def selects_model(selectors: Selectors, model: Model) -> bool:
    return selectors.table(Table(table_name(model), "", "", (), (), model._meta.label))


def selects(selectors: Selectors, model: Model, field: Any) -> bool:
    """Whether a field of `model` is selected, by itself or with the whole model."""
    return bool(selectors and selectors.columns(as_table(model, field)))


def as_table(model: Model, field: Any) -> Table:
    """The field as a table of one column, for the matcher. An inherited field goes by the child's label too."""
    labelled = [model, *(proxy for owner in table_owners(model) for proxy in proxies_of(owner))]
    column = Column(getattr(field, "column", None) or field.name, "text", "text", field=field.name)
    aliases = tuple(each._meta.label for each in labelled)
    return Table(table_name(field.model), "", "", (column,), (), field.model._meta.label, aliases)


def as_stored(selector: str) -> str:
    """Name an inherited field by the parent model, whose table holds it: the journal knows only tables."""
    label, _, name = selector.rpartition(".")
    model = model_for_label(label)
    field = fields_of(model).get(name) if model else None
    return f"{field.model._meta.label}.{field.name}" if field and field.concrete else selector


def resolve(selector: str, columns_of: ColumnsOf | None = None) -> tuple[Model | None, str]:
    """
    Validate a selector, and return the model and the field's name, as far as it names them. Raises UnknownName.

    System checks must not query the database, so they pass no `columns_of`. Then anything passes that could name a
    table without a model, or a column that no model has; `cowscore doctor` looks for those.
    """
    parts = selector.split(".")
    owner, _, name = selector.rpartition(".")
    if not all(parts) or len(parts) > 3 or ("*" in selector and owner != "*"):
        raise UnknownName(f'"{selector[:60]}" is not a selector.')
    if owner == "*":
        names = {each for model in all_models() for each in _selectable(model)}
        if columns_of and name.lower() not in map(str.lower, names):
            raise UnknownName(f'no model has a field "{name}".', name, names)
        return None, name
    if model := model_for_label(selector) or model_for_table(selector.lower()):
        return model, ""
    if model := model_for_label(owner):
        return model, selected_field(model, name).name
    if columns_of is None:
        if _could_be_a_table(parts):
            return None, ""
    elif columns_of(selector):
        return None, ""
    elif owner and (columns := columns_of(owner)):
        if name.lower() in map(str.lower, columns):
            return None, name
        raise UnknownName(f'the table {owner} has no column "{name}".', name, columns)
    raise unknown_model(".".join(parts[:2]))


def selected_field(model: Model, name: str) -> Any:
    """The field with this name or column, in any case. Raises UnknownName."""
    fields = _selectable(model)
    for known, field in fields.items():
        if known.lower() == name.lower():
            return field
    raise UnknownName(f'{model._meta.label} has no field "{name}".', name, fields)


def unknown_model(label: str) -> UnknownName:
    """The error for a wrong label. For "Issue" or "tracker_issue", it suggests "tracker.Issue"."""
    alike = (each._meta.label for each in all_models() if label.lower() in (each._meta.model_name, table_name(each)))
    labels = [model._meta.label for model in all_models()]
    return UnknownName(f'there is no model "{label}".', next(alike, label), labels)


def _selectable(model: Model) -> dict[str, Any]:
    by_column = {field.column: field for field in model._meta.fields if field.column}
    return by_column | {field.name: field for field in (*model._meta.fields, *model._meta.many_to_many)}


def _could_be_a_table(parts: list[str]) -> bool:
    """False for what looks like a misspelt model: "tracker.isue", "trackr.Issue", or "Issue" without its app."""
    if len(parts) == 1:
        return all(model._meta.object_name != parts[0] for model in all_models())
    return parts[0].lower() not in map(str.lower, apps.app_configs) and not parts[1][0].isupper()
