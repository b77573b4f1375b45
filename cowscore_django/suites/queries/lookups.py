"""Take a Django lookup apart: the fields that it passes through, and the type of its value."""

import re
from dataclasses import dataclass
from typing import Any

from django.db import models
from django.db.models.expressions import Col

from cowscore_django.host.models import Model, fields_of, stored_field
from cowscore_django.host.secrets import is_secret
from cowscore_django.redaction import is_secret_name
from cowscore_django.spelling import nearest
from cowscore_django.suites.fields import find_field, public_names
from cowscore_django.suites.problems import Mistake, brief
from cowscore_django.suites.queries import scalars
from cowscore_django.suites.relations import relation_of

_RELATION_OPERATORS = ("exact", "in", "isnull", "gt", "gte", "lt", "lte")
_TEXT_OPERATORS = re.compile(r"iexact|icontains|i?(startswith|endswith|regex)|has_key|search|trigram_\w+")


@dataclass(frozen=True)
class Lookup:
    names: tuple[str, ...]  # the whole of it, split at each __
    fields: tuple[Any, ...]  # one for each of the first names
    operator: str
    output: Any  # a field of the type that the operator works on
    transformed: bool  # as in `created_at__date`
    hop: int | None  # the index of the first field whose links are rows of another table

    @property
    def path(self) -> str:
        return "__".join(self.names[: len(self.fields)])

    @property
    def beyond_relation(self) -> str:
        """As seen from the row that its first field points at: "name" for "state__name", "pk__in" for "state__in"."""
        return "__".join([*(["pk"] if len(self.fields) == 1 else []), *self.names[1:]])

    @property
    def secret(self) -> bool:
        """Its value in the task must be masked."""
        return self.operator != "isnull" and self.holds_secret

    @property
    def holds_secret(self) -> bool:
        inside = self.names[len(self.fields) :] if isinstance(self.fields[-1], models.JSONField) else ()
        return is_secret(self.fields[-1]) or any(name != self.operator and is_secret_name(name) for name in inside)

    @property
    def own(self) -> bool:
        """It compares a column of the row itself with a whole value."""
        return len(self.fields) == 1 and self.hop is None and self.operator == "exact" and not self.transformed

    def lists_all(self, value: Any) -> bool:
        """`labels__name: [a, b]`: these, and no others."""
        holds_lists = self.output.get_internal_type() in ("ArrayField", "JSONField")
        return self.hop is not None and self.operator == "exact" and isinstance(value, list) and not holds_lists

    def asks_for_null(self, value: Any) -> bool:
        return (self.operator, value) in (("isnull", True), ("exact", None))


def parse(model: Model, text: str) -> Lookup:
    names = tuple(text.split("__"))
    fields = [find_field(model, names[0])]
    hop = 0 if relation_of(fields[0]) else None
    while len(fields) < len(names) and fields[-1].is_relation:
        related, name = fields[-1].related_model, names[len(fields)]
        if name not in fields_of(related):
            if name in _RELATION_OPERATORS and len(fields) == len(names) - 1:
                break
            hint = nearest(name, [*public_names(related), *_RELATION_OPERATORS])
            raise Mistake(f'{related._meta.label} has no field "{name}". {hint}')
        fields.append(find_field(related, name))
        if relation_of(fields[-1]) and hop is None:
            hop = len(fields) - 1

    stored = stored_field(fields[-1])
    rest, operator = list(names[len(fields) :]), "exact"
    expression: Any = Col("row", stored)
    while rest:
        name = rest.pop(0)
        if not rest and expression.get_lookup(name) and not hasattr(expression.get_lookup(name), "bilateral"):
            operator = name
        elif transform := expression.get_transform(name):
            expression = transform(expression)
        else:
            hint = nearest(name, expression.output_field.get_lookups())
            raise Mistake(f'{stored.model._meta.label}.{stored.name} has no lookup "{name}". {hint}')
    output = expression.output_field
    output = getattr(output, "output_field", output)  # a generated column
    return Lookup(names, tuple(fields), operator, output, not isinstance(expression, Col), hop)


def value_for(lookup: Lookup, value: Any) -> Any:
    """A file's value, with the type that the lookup needs."""
    operator, field = lookup.operator, lookup.output
    if operator == "isnull":
        return scalars.as_bool(value)
    if value is None:
        if operator != "exact" or not (lookup.transformed or any(_nullable(step) for step in lookup.fields)):
            raise Mistake('this cannot be null. For empty text write "", and for the word itself "null".')
        return None
    if _TEXT_OPERATORS.fullmatch(operator) or (operator == "contains" and not _is_container(field)):
        return scalars.as_text(value)
    if operator in ("has_keys", "has_any_keys"):
        return [scalars.as_text(item) for item in _items(value)]
    if operator == "range" and len(_items(value)) != 2:
        raise Mistake("a range takes two values, [from, to].")
    if operator in ("in", "range") or lookup.lists_all(value):
        return [_one(lookup, item) for item in _items(value)]
    if isinstance(value, list) and operator == "exact" and not (_is_container(field) or scalars.is_vector(field)):
        raise Mistake(f'this takes one value. For any of several, write "{lookup.path}__in".')
    return _one(lookup, value)


def _one(lookup: Lookup, value: Any) -> Any:
    field, equality = lookup.output, lookup.operator in ("exact", "in")
    result = scalars.typed(field, value)
    if equality and isinstance(field, models.DateTimeField) and value and not scalars.has_clock(value):
        raise Mistake(f'{brief(value)} would mean midnight. Add a time, or write "{lookup.path}__date".')
    return result


def stray_choice(lookup: Lookup, value: Any) -> str:
    """What is wrong, if the field has choices and the value is none of them."""
    if lookup.transformed or lookup.operator not in ("exact", "in") or not lookup.output.choices:
        return ""
    if not isinstance(lookup.output, models.CharField | models.TextField | models.IntegerField):
        return ""
    choices = [str(choice) for choice, _ in lookup.output.flatchoices]
    for item in value if isinstance(value, list) else [value]:
        if item not in (None, "") and str(item) not in choices:
            return f'{brief(item)} is not a choice of "{lookup.path}". {nearest(str(item), choices)}'
    return ""


def _items(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise Mistake("this takes a list, in [square brackets].")
    return value


def _nullable(field: Any) -> bool:
    return bool(field.null or field.many_to_many or isinstance(field, models.JSONField))


def _is_container(field: Any) -> bool:
    return bool(re.search("Array|JSON|HStore|Range", field.get_internal_type()))
