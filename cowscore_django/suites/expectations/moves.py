"""A link that is removed, and added again with another end, has moved: an issue leaves one sprint and joins another."""

from collections.abc import Collection
from typing import Any

from django.db.models import Count

from cowscore_django.context import outside
from cowscore_django.host.links import identifying_columns
from cowscore_django.host.models import Model
from cowscore_django.host.soft_deletes import alive
from cowscore_django.rows.net import NetRow
from cowscore_django.suites.expectations.links import changed_links, owned
from cowscore_django.suites.fields import Key, every_row, keys_in, with_keys
from cowscore_django.suites.queries.conditions import Group, condition
from cowscore_django.suites.relations import ToManyRelation
from cowscore_django.suites.tenants import in_tenant
from cowscore_django.suites.written import SessionChanges, is_removed, values_of


def successors(written: SessionChanges, model: Model, keys: list[Key], loose: Collection[str]) -> dict[Key, Key]:
    """
    For an update of links themselves: the new link that took the place of each one that was removed. The two must
    agree in every column but the `loose` ones, which the expectation lets change.
    """
    changed = written.of(model)
    removed = [key for key in keys if key in changed and is_removed(model, changed[key])]
    kept = [name for name in _link_columns(written, model) if name not in loose] if removed else []
    if not kept:
        return {}
    added: dict[tuple[str | None, ...], list[Key]] = {}
    for key, (row, *_) in changed.items():
        if row.action == "insert" and not is_removed(model, [row]):
            added.setdefault(tuple(map(row.after.get, kept)), []).append(key)
    twins = {key: added.get(tuple(map(values_of(changed[key][0]).get, kept))) for key in removed}
    return {key: found.pop(0) for key, found in twins.items() if found}


def repointed(written: SessionChanges, model: Model, frozen: dict[str, Any]) -> list[Key]:
    """The links that the task asks to delete, and that the session pointed at where it asks to create one."""
    entries = [entry for entry in frozen["expect"] if entry["model"] == model._meta.label]
    doomed = {tuple(row["key"]) for entry in entries if entry["action"] == "delete" for row in entry["rows"] or ()}
    changed = written.of(model)
    updated = [key for key in sorted(doomed & changed.keys()) if not is_removed(model, changed[key])]
    if not updated:
        return []
    ends = {
        name for name in _link_columns(written, model) if written.tables[written.table(model)].column(name).references
    }
    keys = [key for key in updated if any(ends & row.after.keys() for row in changed[key])]
    wanted = [entry["wanted"] for entry in entries if entry["action"] == "insert"]
    return sorted({key for each in wanted for key in keys_in(with_keys(model, keys).filter(condition(model, each)))})


def vacated(
    written: SessionChanges, group: Group, asked: dict[Key, list[NetRow]], in_where: bool, tenant: str | None
) -> dict[Key, list[NetRow]]:
    """
    For each row, the link that it gave up for the one that `group` asks for, if it can have only one.

    Losing a label for another is a loss, so this takes evidence. Either a constraint allows one link for each row, or
    no row of the real data has two and the task speaks of the link model itself, or of the old link in `where`.
    """
    relation = group.relation
    if relation is None or group.complete or relation.link._meta.auto_created or not any(asked.values()):
        return {}
    found = {}
    for key, links in changed_links(written, relation, group.model).items():
        gone = [link for link in links if link.gone and not link.readded]
        if len(gone) == 1 and is_removed(relation.link, gone[0].rows) and asked.get(key):
            found[key] = gone[0].rows
    if not found or not _link_columns(written, relation.link):
        return {}
    if not _is_unique(relation.link, relation.back):
        if relation.onward and not in_where:
            return {}
        with outside(), in_tenant(tenant):
            if _some_row_has_two(relation, group.model):
                return {}
    return {key: rows for key, rows in found.items() if owned(group.links(), relation, group.model, [key]).count() == 1}


def _link_columns(written: SessionChanges, model: Model) -> tuple[str, ...]:
    table = written.tables.get(written.table(model))
    return identifying_columns(table) if table else ()


def _is_unique(model: Model, field: Any) -> bool:
    constraints = (getattr(each, "fields", ()) for each in model._meta.constraints)
    return bool(field.unique) or (field.name,) in map(tuple, (*constraints, *model._meta.unique_together))


def _some_row_has_two(relation: ToManyRelation, model: Model) -> bool:
    links = every_row(relation.link).filter(alive(relation.link), relation.of_type(model))
    counts = links.values(relation.back.attname).annotate(cowscore_links=Count("*"))
    return bool(counts.filter(cowscore_links__gt=1).exists())
