"""The scored part of a session's net, with each row as it stood after every operation that changed it."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field

from cowscore_django.equality.spelling import respelt
from cowscore_django.host.conventions import gains_delete_mark, row_digest
from cowscore_django.rows.changes import Action, RowChange, Values
from cowscore_django.rows.net import Identity, Net, NetRow, identity
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.attempt import Attempt, Step
from cowscore_django.scoring.inputs.clock import Clock
from cowscore_django.scoring.inputs.revisions import Revisions
from cowscore_django.scoring.inputs.rules import Layout, Layouts


@dataclass(eq=False, slots=True)
class Version:
    """A row as it stood after one operation."""

    step: Step
    action: Action | None  # None: the row is, by now, no part of the outcome
    values: Values  # every column that the journal knows
    changed: Values = field(default_factory=dict)  # of an update: the scored columns that differ, with their old values
    writers: dict[str, Step] = field(default_factory=dict)  # who last changed a column, if not the row's creator
    derived: bool = False  # only the host's database triggers wrote it


@dataclass(eq=False, slots=True)
class Row:
    """One row's history in a session. A link that was removed and added again is one row."""

    layout: Layout
    key: Values
    existed: bool
    versions: list[Version] = field(default_factory=list)

    @property
    def action(self) -> Action | None:
        return self.versions[-1].action if self.versions else None

    @property
    def image(self) -> Version:
        """The last version that was part of the outcome."""
        return next(version for version in reversed(self.versions) if version.action)

    def writer(self, version: Version, column: str) -> Step | None:
        return version.writers.get(column) or (None if self.existed else self.versions[0].step)


class Outcome:
    def __init__(self, attempt: Attempt, layouts: Layouts) -> None:
        self.attempt, self.layouts = attempt, layouts
        self.steps = [step for step in attempt.steps if step.rejected_by is None]
        self.clock = Clock(self.steps, layouts.rules.zone)
        self.rows: list[Row] = []  # those that were part of it at some time, by first appearance
        self.moved: dict[int, list[Row]] = {}  # by operation: the rows whose scored state it changed
        self.wrote: set[int] = set()  # operations that wrote to a scored table, to any effect or none
        self.respelt: dict[tuple[str, str, str], None] = {}  # table, column and rule, for writes that came to nothing
        self._rows: dict[NetRow, Row] = {}
        self._holders: dict[Row, NetRow] = {}  # for a re-added link: the new database row that replaced it
        self._originals: dict[Row, Values] = {}  # for a removed link: its values before the session
        # Links that may still be paired with an opposite change, by `_ends`.
        self._removed: dict[Hashable, list[Row]] = {}
        self._added: dict[Hashable, list[NetRow]] = {}
        self._hidden: set[tuple[str, str | None]] = set()  # new rows that were soft-deleted, by table and key
        self._dependants: dict[tuple[str, str | None], dict[NetRow, None]] = {}
        self._revisions = Revisions(layouts.rules.products.revisions)
        self._latest: dict[Hashable, Row] = {}  # the last new revision of each object
        net = Net()
        for step in self.steps:
            self._fold(step, net)
        self._by_key = {identity(source.table, source.key): row for source, row in self._rows.items()}
        # Every new row that others can point at, scored or not, with its last values.
        self.created = [(row, source.after) for source, row in self._rows.items() if source.action == "insert"]
        self.written_by_reads = {change.table for step in self.steps if step.safe for change in step.changes}
        self.births = Counter((row.versions[0].step.number, row.layout.name) for row in self.rows if not row.existed)

    def find(self, table: str, key: Values) -> Row | None:
        row = self._by_key.get(identity(table, key))
        return row if row and row.versions else None

    def _fold(self, step: Step, net: Net) -> None:
        """Add one operation to the net, and record a new version of each scored row that it changed."""
        touched: dict[NetRow, None] = {}
        for change in step.changes:
            layout = self.layouts[change.table]
            touched[net.add(change)] = None
            if step.number not in self.wrote and not layout.unscored.covers(layout.table, change):
                self.wrote.update(() if self._is_placeholder(change) else [step.number])
        for source in touched:
            if source not in self._rows:
                self._rows[source] = Row(self.layouts[source.table], source.key, source.action != "insert")
        scored = [source for source in touched if not self._rows[source].layout.ignored]
        self._relink(step, [source for source in scored if self._rows[source].layout.link])
        for source in self._with_dependants(scored) if self.layouts.rules.soft_delete else scored:
            row = self._rows[source]
            if self._holders.get(row, source) is source:
                self._record(row, self._version(step, row, source))
                self._supersede(step, row)

    def _supersede(self, step: Step, row: Row) -> None:
        """A new revision takes the session's earlier one of the same object out of the outcome."""
        if row.action == "insert" and (subject := self._revisions.subject(row.layout.name, row.image.values)):
            earlier = self._latest.setdefault(subject, row)
            if self.rows.index(earlier) > self.rows.index(row):
                earlier, row = row, earlier
            if earlier is not row:
                self._latest[subject] = row
                self._record(earlier, Version(step, None, earlier.image.values))
                self.respelt[row.layout.name, "", excuses.SUPERSEDED] = None

    def _with_dependants(self, touched: list[NetRow]) -> Iterable[NetRow]:
        """
        The touched rows, and those that they have just hidden or revealed.

        When the session creates a row and then soft-deletes it, its links and its subclass's row stay in their tables.
        They leave the outcome along with it, and come back if it is restored.
        """
        found = dict.fromkeys(touched)
        queue = [source for source in touched if not self._rows[source].existed]
        while queue:
            source = queue.pop()
            layout = self._rows[source].layout
            for name, table in layout.owners.items():
                self._dependants.setdefault((table, source.after.get(name)), {})[source] = None
            place = source.table, next(iter(source.key.values()), None)
            hidden = layout.soft_deleted(source.after) or self._is_hidden(layout, source)
            if len(source.key) == 1 and hidden != (place in self._hidden):
                self._hidden ^= {place}
                found.update(self._dependants.get(place, {}))
                queue += self._dependants.get(place, {})
        return found

    def _is_placeholder(self, row: RowChange | NetRow) -> bool:
        traits = self.attempt.traits.get(row.table)
        return bool(traits and traits.placeholders and row_digest(row.after) in traits.placeholders)

    def _is_hidden(self, layout: Layout, source: NetRow) -> bool:
        return any((table, source.after.get(name)) in self._hidden for name, table in layout.owners.items())

    def _relink(self, step: Step, links: list[NetRow]) -> None:
        """
        Treat a many-to-many link that is removed and added again as one row, although it has a new primary key.

        For example, `labels.clear()` and then `labels.add(bug)` leaves an issue's link to `bug` unchanged. The first
        loop handles a duplicate that was added before the original is removed. The second handles the usual order: the
        link was removed earlier, or in the same operation, and is now added again.
        """
        for source in links:
            row = self._rows[source]
            if not _is_removed(row.layout, source) or self._holders.get(row, source) is not source:
                continue
            ends = _ends(row.layout, source)
            self._originals.setdefault(row, source.context | source.after | source.before)
            added = self._added.get(ends, [])
            while added and (_is_removed(row.layout, added[-1]) or _ends(row.layout, added[-1]) != ends):
                added.pop()
            if added and row.existed and not self._rows[added[-1]].existed:
                twin = added.pop()
                self._record(self._rows[twin], Version(step, None, twin.after))
                self._rows[twin], self._holders[row] = row, twin
            elif row.existed or row.versions:
                self._removed.setdefault(ends, []).append(row)
        for source in links:
            row = self._rows[source]
            if source.action != "insert" or row.existed or row.versions or _is_removed(row.layout, source):
                continue
            ends = _ends(row.layout, source)
            if self._removed.get(ends):
                row = self._rows[source] = self._removed[ends].pop()
                self._holders[row] = source
            else:
                self._added.setdefault(ends, []).append(source)

    def _version(self, step: Step, row: Row, source: NetRow) -> Version:
        """
        Build the row's `Version` after `step`: its net action since the session opened, its values, and which operation
        last changed each column.

        The action is None if nothing is left to score: the session created the row and deleted it again, put its old
        values back, or only renewed `updated_at` or `updated_by`.
        """
        layout = row.layout
        values = source.context | (source.before if source.action == "delete" else source.after)
        if _is_removed(layout, source) or (self._hidden and not row.existed and self._is_hidden(layout, source)):
            return Version(step, "delete" if row.existed else None, values)
        if self._is_placeholder(source):
            return Version(step, None, values)
        previous = row.versions[-1] if row.versions else None
        renewed = [
            name
            for name in layout.stamps
            if name in source.after and (values[name] in (None, step.actor) or self.clock.is_now(values[name]))
        ]
        if row.existed:
            names = [name for name in source.after if name not in layout.skipped and name not in renewed]
            changed = {name: source.before.get(name) for name in names if not self._only_respelt(layout, source, name)}
            if source.action == "insert":
                first = self._originals[row]
                changed = {name: first.get(name) for name in layout.link if first.get(name) != values.get(name)}
            version = Version(step, "update" if changed else None, values, changed)
            old = previous.changed if previous else {}
            just_changed = [
                name for name in changed if not previous or name not in old or previous.values[name] != values[name]
            ]
            just_changed += [name for name in old if name not in changed]
        else:
            row.key = source.key
            version = Version(
                step, "insert", self._revisions.without_state(layout.name, values) | dict.fromkeys(renewed)
            )
            known = layout.link if row in self._holders else layout.compared
            just_changed = [n for n in known if previous.values.get(n) != version.values.get(n)] if previous else []
        version.derived = source.derived or (
            source.action == "update" and set(source.direct).isdisjoint(version.changed)
        )
        version.writers = (previous.writers if previous else {}) | dict.fromkeys(just_changed, step)
        return version

    def _only_respelt(self, layout: Layout, source: NetRow, name: str) -> bool:
        """Whether an update only saved the value again: with a form's line endings, say, or encrypted afresh."""
        old, new, traits = source.before.get(name), source.after[name], self.attempt.traits.get(layout.name)
        rule = respelt(old, new) if source.action == "update" and layout.table.column(name).kind == "text" else ""
        if traits and traits.plain and (plain := traits.plain_of(name, new)) and plain == traits.plain_of(name, old):
            rule = excuses.ENCRYPTED
        if rule and rule not in layout.rules.off:
            self.respelt[layout.name, name, rule] = None
            return True
        return False

    def _record(self, row: Row, version: Version) -> None:
        if version.action == row.action and version.step not in version.writers.values():
            return
        if not row.versions:
            self.rows.append(row)
        row.versions.append(version)
        self.moved.setdefault(version.step.number, []).append(row)


def row_identity(row: Row) -> Identity:
    return identity(row.layout.name, row.key)


def _is_removed(layout: Layout, source: NetRow) -> bool:
    if source.gone or source.action == "delete":
        return True
    return bool(layout.soft) and gains_delete_mark(layout.soft, source.before, source.after)


def _ends(layout: Layout, source: NetRow) -> Hashable:
    """What identifies a link: its table, and the original values of its identifying columns."""
    values = source.context | source.after | source.before
    return layout.name, *(values.get(name) for name in layout.link)
