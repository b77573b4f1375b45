"""
Compare a many-to-many set as a whole: an issue's assignees, say.

Link by link, "set them to X" and production's "set them to Y" do not clash, and leave both assigned, which neither
asked for. Adding X and adding Y do go together. So what matters is whether the session replaced the set.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from django.db import transaction

from cowscore_django.conf import config
from cowscore_django.host.links import LinkEnd, identifying_columns, link_ends
from cowscore_django.host.models import creation_time_columns, model_for_table
from cowscore_django.host.names import display_names, row_name, short_row_name
from cowscore_django.host.secrets import shown
from cowscore_django.host.soft_deletes import action_of, marked_deleted
from cowscore_django.live import rows as live
from cowscore_django.live.drift import is_after
from cowscore_django.promotion.keys import indexed_keys
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.quoting import quoted
from cowscore_django.promotion.results import Clash
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import NetRow, identity
from cowscore_django.rows.tables import Table


@dataclass
class _LinkSet:
    """One owner's links. The dicts are keyed by the member: the row at a link's other end."""

    plan: Plan
    table: Table
    end: LinkEnd
    owner: str
    removed: dict[str, NetRow] = field(default_factory=dict)
    added: dict[str, NetRow] = field(default_factory=dict)
    real: dict[str, Values] = field(default_factory=dict)  # production's links now
    new: set[str] = field(default_factory=set)  # the members that production has added since the set was replaced

    @property
    def rows(self) -> list[NetRow]:
        return [*self.removed.values(), *self.added.values()]

    @cached_property
    def operations(self) -> list[int]:
        return sorted({number for row in self.rows for number in self.plan.writers(row)})

    @cached_property
    def replaced_by(self) -> int | None:
        """The last operation that gave the whole set, and so had a say on every member that there was by then."""
        for number in reversed(self.operations):
            intent = self.plan.work.intent(number)
            if intent.went_through_set(self.table, self.end.column, self.end.member_column, self.owner):
                return number
            if self.end.declares and intent.names(self.end.name) and intent.operation.as_exchange().is_edit:
                return number
        return None

    @property
    def before(self) -> set[str]:
        return self.real.keys() - self.new | self.removed.keys()

    @property
    def agent(self) -> set[str]:
        return self.before - self.removed.keys() | self.added.keys()

    @property
    def clashes(self) -> bool:
        """Not if the session only saved the set as it was, nor if production has made it what the agent wanted."""
        changed = self.removed.keys() != self.added.keys()
        return bool(self.replaced_by and changed and set(self.real) not in (self.before, self.agent))


def link_conflicts(plan: Plan) -> Iterator[tuple[str, Clash]]:
    """Each set that the session replaced and production has changed too, with its link table's name. Only reads."""
    with transaction.atomic():
        found = [(links.table.name, _clash(links)) for links in _link_sets(plan, "") if links.clashes]
    yield from found


def settle_links(plan: Plan) -> list[Clash]:
    """
    As `link_conflicts`, for copying rows. It locks the links, and fits `plan` to production's: a link is the same
    link under any primary key, and one that both sides added, or both removed, needs no writing.
    """
    sets = list(_link_sets(plan, "FOR UPDATE OF t"))
    clashing = [links for links in sets if links.clashes]
    for links in clashing:
        for row in links.rows:
            plan.leave_out(row)
    settled = {row for links in clashing for row in links.rows}
    unique = {table.name: indexed_keys(table) for table in {links.table for links in sets}}
    # A link is in a set at each of its ends. The end that was replaced knows more about it.
    for links in sorted(sets, key=lambda links: not links.replaced_by):
        ends = {links.end.column, links.end.member_column}
        # Otherwise two equal rows may be two things: a ticket, say, links a person to an event.
        once = bool(links.replaced_by) or any(ends <= set(key.columns) for key in unique[links.table.name])
        for member in links.removed.keys() | links.added.keys():
            rows = {side[member] for side in (links.removed, links.added) if member in side}
            if once and settled.isdisjoint(rows):
                settled |= rows
                _settle(links, member)
    return [_clash(links) for links in clashing]


def _settle(links: _LinkSet, member: str) -> None:
    plan, columns = links.plan, identifying_columns(links.table)
    removed, added, real = links.removed.get(member), links.added.get(member), links.real.get(member)
    if removed and real and removed.key.items() <= real.items():
        return  # the very row that the session saw
    rows = [row for row in (removed, added) if row]
    versions = [_values(row) for row in rows] + ([real] if real else [])
    if not columns or len({tuple(map(values.get, columns)) for values in versions}) > 1:
        return  # the links differ in a role or the like, so they are compared as any other rows
    if removed and real and not added:
        plan.retarget(removed, real)
    elif removed or real:
        for row in rows:
            plan.leave_out(row)


def _link_sets(plan: Plan, lock: live.Lock) -> Iterator[_LinkSet]:
    for name, rows in plan.by_table().items():
        ends = [] if config().unscored.table(plan.tables[name]) else link_ends(plan.tables[name])
        if not ends or not (table := live.describe([name]).get(name)):
            continue
        for end in ends:
            sets = _group(plan, table, end, rows)
            replaced = [links for links in sets if links.replaced_by]
            if lock and replaced:  # most hosts save the owner too, so this waits for an edit in flight
                owners, key = _target(table, end.column)
                live.find(owners, [key], [[links.owner] for links in replaced], "FOR NO KEY UPDATE OF t")
            _read_whole(replaced, lock)
            if end is ends[0]:
                _read_touched([links for links in sets if not links.replaced_by], lock)
                yield from sets
            else:
                yield from replaced


def _group(plan: Plan, table: Table, end: LinkEnd, rows: list[NetRow]) -> list[_LinkSet]:
    """An owner that the session creates has no links in production, and one that it deletes is `new_children`'s."""
    owners, key = _target(table, end.column)
    not_ours = {
        _values(row).get(key) for row in plan.rows if row.table == owners.name and action_of(owners, row) != "update"
    }
    sets: dict[str, _LinkSet] = {}
    for row in rows:
        owner, member = (_values(row).get(name) for name in (end.column, end.member_column))
        was = row.action != "insert" and not marked_deleted(table, row.context | row.before)
        stays = row.action != "delete" and not marked_deleted(table, row.context | row.after)
        if owner and member and owner not in not_ours and was != stays and not row.derived:
            links = sets.setdefault(owner, _LinkSet(plan, table, end, owner))
            (links.removed if was else links.added)[member] = row
    return list(sets.values())


def _read_touched(sets: list[_LinkSet], lock: live.Lock) -> None:
    """Only the links that the session wrote: the rest of a set, which may be huge, does not matter to an `add()`."""
    pairs = [(links, member) for links in sets for member in links.removed.keys() | links.added.keys()]
    if pairs:
        table, end = sets[0].table, sets[0].end
        wanted = [[links.owner, member] for links, member in pairs]
        for (links, _), found in zip(
            pairs, live.find(table, [end.column, end.member_column], wanted, lock), strict=True
        ):
            links.real |= _by_member(links, found)


def _read_whole(sets: list[_LinkSet], lock: live.Lock) -> None:
    by_operation: dict[int, list[_LinkSet]] = defaultdict(list)
    for links in sets:
        by_operation[links.replaced_by or 0].append(links)
    for number, group in by_operation.items():
        work, table, end = group[0].plan.work, group[0].table, group[0].end
        wanted, times = [[links.owner] for links in group], creation_time_columns(table)
        began, since = work.steps[number].operation.started_at, work.transactions.get(number)
        whole = live.find(table, [end.column], wanted, lock)
        recent = live.find(table, [end.column], wanted, written_after=since) if since else [[] for _ in group]
        for links, found, written in zip(group, whole, recent, strict=True):
            links.real = _by_member(links, found)
            for member, link in links.real.items():
                is_new = link in written or any(is_after(link[name], began) for name in times)
                if is_new and identity(table.name, {name: link[name] for name in table.key}) not in work.written:
                    links.new.add(member)


def _by_member(links: _LinkSet, found: list[Values]) -> dict[str, Values]:
    column = links.end.member_column
    return {member: link for link in found if (member := link[column]) and not marked_deleted(links.table, link)}


def _clash(links: _LinkSet) -> Clash:
    owners, column = _target(links.table, links.end.column)
    key: Values = {column: links.owner}
    names = _names(*_target(links.table, links.end.member_column), links.before | links.agent | links.real.keys())
    before, agent, production = (
        sorted(map(names.__getitem__, side)) for side in (links.before, links.agent, links.real)
    )
    owner, relation = row_name(owners, key), links.end.name
    detail = (
        f"{owner} has changed: {relation} was {quoted(before)}, the agent made it {quoted(agent)}, and production now "
        f"has {quoted(production)}."
    )
    values = relation, before, agent, production, owners.name, shown(owners, key)
    return Clash("changed", links.plan.masker.text(detail), owner, tuple(links.operations), *values)


def _names(table: Table, column: str, members: Iterable[str]) -> dict[str, str]:
    """A member that exists only in the session, or no longer at all, goes by its key."""
    names = {member: short_row_name(table, {column: member}) for member in members}
    model, field_name = model_for_table(table.name), table.column(column).field
    if model and field_name:
        found = display_names(model._base_manager.filter(**{f"{field_name}__in": list(names)}))
        names |= {str(row.serializable_value(field_name)): name for row, name in found if name}
    return names


def _target(table: Table, column: str) -> tuple[Table, str]:
    """The table and column that one end of a link refers to."""
    name, key = table.column(column).references or ("", "")
    return live.describe([name])[name], key


def _values(row: NetRow) -> Values:
    return row.context | row.before | row.after
