"""Which of a session's changes to link tables belong to a row, and which of those a lookup asks for."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

from django.contrib.auth import get_user_model
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Cast

from cowscore_django.host.generic_keys import content_types_of
from cowscore_django.host.models import Model, key_fields
from cowscore_django.rows.net import NetRow
from cowscore_django.suites.fields import Key, as_text, every_row, keys_in, with_keys
from cowscore_django.suites.queries.conditions import Group
from cowscore_django.suites.relations import ToManyRelation
from cowscore_django.suites.written import SessionChanges, is_removed, shares_key, values_of


@dataclass(frozen=True)
class ChangedLink:
    key: Key
    rows: list[NetRow]
    gone: bool  # from this owner: deleted, or given to another
    readded: bool = False  # one of a pair that cancels out: a link that was removed, and the equal one that was added


def owned(links: QuerySet[Any], relation: ToManyRelation, model: Model, keys: list[Key]) -> QuerySet[Any]:
    """Narrow `links` to those whose owner has one of these keys."""
    owners = with_keys(model, keys)
    if not relation.type_field:
        return links.filter(**{f"{relation.back.attname}__in": owners.values(relation.owner.name)})
    owners = owners.annotate(cowscore_owner=Cast(relation.owner.name, relation.back))
    return links.filter(relation.of_type(model), Exists(owners.filter(cowscore_owner=OuterRef(relation.back.attname))))


def changed_links(written: SessionChanges, relation: ToManyRelation, model: Model) -> dict[Key, list[ChangedLink]]:
    """The links that the session added, changed or removed, by the primary key of their owner."""
    by_value: dict[str, list[ChangedLink]] = {}
    changed = written.of(relation.link)
    types = {str(each.pk) for each in content_types_of(model)} if changed and relation.type_field else None
    for key, rows in changed.items():
        values = {name: value for row in rows for name, value in values_of(row).items()}
        if types is not None and values.get(relation.type_field.column) not in types:
            continue
        owner = values.get(relation.back.column)
        former = next((row.before[relation.back.column] for row in rows if relation.back.column in row.before), owner)
        if owner is not None:
            link = ChangedLink(key, rows, is_removed(relation.link, rows), written.readded.issuperset(rows))
            by_value.setdefault(owner, []).append(link)
        if former is not None and former != owner:
            by_value.setdefault(former, []).append(ChangedLink(key, rows, True))
    if not by_value or shares_key(model, relation.owner):
        return {(value,): links for value, links in by_value.items()}
    owners = every_row(model).filter(**{f"{relation.owner.name}__in": list(by_value)})
    found = owners.values_list(*as_text([relation.owner, *key_fields(model)]))
    return {tuple(key): by_value.get(value, []) for value, *key in found}


def asked_for(
    written: SessionChanges, group: Group, negated: bool, before: Collection[Key] | None
) -> dict[Key, list[NetRow]]:
    """
    Map the key of each row (an issue, say) to the changes to its links that this group of lookups asks for. A link is a
    row of a many-to-many table, or a row with a foreign key to the issue, such as a comment.

    - `labels__name: bug` asks for the link to `bug` to be added.
    - Negated, it asks for that link to be removed. `before` holds the keys of the links that matched when the session
      opened, so that removing another label does not count.
    - `labels__name: [bug, ui]` lists every label (`group.complete`), so it also asks for the others to be removed.
    """
    relation = group.relation
    if relation is None or group.first.hop:  # in `parent__labels`, the links belong to another row
        return {}
    changed = changed_links(written, relation, group.model)
    present = [link.key for links in changed.values() for link in links if not link.gone]
    fitting: set[Key] = set()
    if present and group.items[0][1] != []:
        fitting = set(keys_in(group.links().filter(group.link_condition(), pk__in=with_keys(relation.link, present))))

    def wanted(link: ChangedLink) -> bool:
        if not _changes_only_named_fields(written, group, link):
            return False
        if negated and not group.complete:
            return (link.gone or link.key not in fitting) and (before is None or link.key in before)
        if link.gone:
            return group.complete and not negated
        return link.key in fitting or (negated and group.complete)

    found = {}
    for owner, links in changed.items():
        chosen = [link for link in links if wanted(link)]
        if not (relation.onward or group.complete or negated):
            # `comments__body: Done` asks for one new comment. One that was removed and added again is not new.
            new = [link for link in chosen if not link.readded]
            chosen = [link for link in chosen if link.readded] + new[:1]
        found[owner] = with_mirrors(relation, changed, chosen)
    return found


def with_mirrors(
    relation: ToManyRelation, changed: dict[Key, list[ChangedLink]], links: list[ChangedLink]
) -> list[NetRow]:
    """The links' rows. A symmetrical relation stores each link twice."""
    rows = [row for link in links for row in link.rows]
    for row in list(rows) if relation.symmetrical else ():
        here, there = (values_of(row).get(field.column) for field in (relation.back, relation.onward))
        theirs = (other for link in changed.get((str(there),), ()) for other in link.rows)
        rows += [other for other in theirs if values_of(other).get(relation.onward.column) == here]
    return rows


def _changes_only_named_fields(written: SessionChanges, group: Group, link: ChangedLink) -> bool:
    """Whether an existing related row changed only in the fields that the lookups name, or that any save changes."""
    relation = group.relation
    assert relation
    if is_removed(relation.link, link.rows):
        return True
    named = [relation.back, relation.onward, *(each.fields[1] for each, _ in group.items if len(each.fields) > 1)]
    changed = {name: row.after[name] for row in link.rows if row.action == "update" for name in written.scored(row)}
    return all(
        field in named
        or getattr(field, "auto_now", False)
        or getattr(field, "generated", False)
        or (field.related_model is get_user_model() and changed[field.column] in written.actors)
        for field in relation.link._meta.concrete_fields
        if field.column in changed
    )
