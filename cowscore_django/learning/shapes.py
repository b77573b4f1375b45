"""What a table's definition says about whether it could be bookkeeping."""

import re

from cowscore_django.host.conventions import name_words
from cowscore_django.host.generic_keys import generic_keys
from cowscore_django.host.links import identifying_columns
from cowscore_django.host.models import all_models, fields_by_column, model_of
from cowscore_django.rows.tables import Column, Table

_STATISTICS = frozenset({"analytics", "statistics", "stats"})
_FOLLOWER = re.compile(r"(subscriber|subscription|watcher|mention)s?")


def is_declared_link(table: Table) -> bool:
    """Whether it holds the links of a ManyToManyField."""
    model = model_of(table)
    fields = (field for owner in all_models() for field in owner._meta.local_many_to_many)
    return model is not None and any(field.remote_field.through is model for field in fields)


def is_index(table: Table) -> bool:
    """A search index or the like, whose rows are rewritten along with those that they describe."""
    return "index" in name_words(table.label.rpartition(".")[2]) or (
        bool(generic_keys(table)) and any(column.type == "tsvector" for column in table.columns)
    )


def is_statistics(table: Table) -> bool:
    return not _STATISTICS.isdisjoint(name_words(table.label))


def is_follower_list(table: Table) -> bool:
    """Who hears about what. It must be a bare link, which a paid subscription with a plan and dates is not."""
    links = identifying_columns(table)
    plain = all(column.kind == "bool" or column.name == "deleted_at" for column in _data(table) if column.name in links)
    return bool(links and plain and _FOLLOWER.fullmatch("".join(name_words(table.label)[-1:])))


def holds_money(table: Table) -> bool:
    return any(column.kind == "decimal" for column in table.columns)


def could_be_a_log(table: Table) -> bool:
    """It says something in words, and has neither the amounts of a ledger nor the unique key of a state."""
    fields, kinds = fields_by_column(model_of(table)), set()
    for column in _data(table):
        kinds.add("text" if getattr(fields.get(column.name), "choices", None) else column.kind)
    return bool(kinds & {"text", "json"}) and not kinds & {"int", "float", "decimal"} and not _has_unique_key(table)


def is_referred_to(table: Table) -> bool:
    """Unknown for a table without a model, and so assumed."""
    model = model_of(table)
    return model is None or any(f.auto_created and not f.concrete for f in model._meta.get_fields(include_hidden=True))


def _has_unique_key(table: Table) -> bool:
    if (model := model_of(table)) is None:
        return False
    one_each = any(field.unique and field.is_relation for field in model._meta.local_fields)
    return bool(one_each or model._meta.unique_together or model._meta.total_unique_constraints)


def _data(table: Table) -> list[Column]:
    """The columns that are no key of any kind."""
    keys = {*table.key, *generic_keys(table)}
    ids = (column.name for column in table.columns if column.references or column.name.endswith("_id"))
    return [table.column(name) for name in table.by_name.keys() - keys - set(ids)]
