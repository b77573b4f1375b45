"""
Compare what writing a net really did, the host's triggers included, with what the journal says.

If production has changed a row since, what the triggers now do to it is kept, because a counter must include
production's part. Rows that triggers create are replaced by the journal's, so their keys stay the same.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from decimal import Decimal, InvalidOperation

from cowscore_django.capture.catalog import Relation
from cowscore_django.capture.log import CapturedRow
from cowscore_django.rows.changes import Values
from cowscore_django.rows.net import Identity, Net, NetRow, identity
from cowscore_django.rows.tables import Table

_CLOCK = ("datetime", "time")


@dataclass
class Gap:
    """What still separates the database from the journal."""

    missing: list[NetRow] = field(default_factory=list)  # the session's own writes that are not there yet
    corrections: list[NetRow] = field(default_factory=list)  # writes that make the triggers' results match
    miscounted: bool = False  # a value is wrong because triggers fired more or less often than in the session


class Reconciler:
    def __init__(self, relations: Mapping[str, Relation], wanted: list[NetRow]) -> None:
        self.tables = {name: relation.table for name, relation in relations.items()}
        self.unsure: set[str] = set()  # tables where a write was skipped, so a wrong value may not be a trigger's doing
        self._rewritten = {name for name, relation in relations.items() if relation.rewritten}
        self._triggered = {name for name, relation in relations.items() if relation.triggered}
        self._wanted = wanted
        self._net = Net()
        self._done: dict[NetRow, None] = {}

    def observe(self, entries: Iterable[CapturedRow]) -> None:
        for entry in entries:
            self.tables.setdefault(entry.table.name, entry.table)
            self._done[self._net.add(entry.whole())] = None

    def gap(self) -> Gap:
        done: dict[tuple[Identity, bool], list[NetRow]] = {}
        balanced = self._balanced_keyless_tables()
        for row in self._done:
            if not row.gone and row.table not in balanced:
                done.setdefault((identity(row.table, row.key), row.action == "insert"), []).append(row)
        gap = Gap(miscounted=any(row.recreated for row in self._wanted) and self._updated_more())
        for want in (row for row in self._wanted if row.table not in balanced):
            found = done.get((identity(want.table, want.key), want.action == "insert"))
            have = found.pop() if found else None
            if want.action == "update":
                self._compare_update(want, have, gap)
            elif have is None or have.action != want.action:
                row = replace(want, key=have.final_key) if have else want
                (gap.corrections if want.derived else gap.missing).append(row)
            elif want.action == "insert":
                self._compare_insert(want, have, gap)
        strays = [row for (_, created), rows in done.items() if created for row in rows]
        gap.corrections += [NetRow(row.table, "delete", row.key, {}, {}) for row in strays]
        return gap

    def unexplained(self) -> tuple[list[NetRow], list[NetRow]]:
        """
        Updates that a trigger made in the session and not now, in two lists.

        The first has those that production's changes cannot explain. So the trigger stood in for a statement, or it
        reads a setting of the request's. The second has those that they might: production has changed a row that the
        session wrote, in a table with triggers. Such a change explains nothing in another table that the session
        deleted from, where a trigger may have turned some of those deletes into updates.
        """
        done = {(identity(row.table, row.key), row.action == "insert"): row for row in self._done if not row.gone}
        balanced = self._balanced_keyless_tables()
        pairs = [
            (want, done.get((identity(want.table, want.key), want.action == "insert")))
            for want in self._wanted
            if want.table not in balanced
        ]
        moved = {want.table for want, have in pairs if _met_other_values(want, have)} & self._triggered
        deleted_from = {want.table for want in self._wanted if want.action == "delete" and not want.derived}
        absent = [want for want, have in pairs if want.action == "update" and have is None]
        doubtful = [want for want in absent if moved and want.table not in deleted_from - moved]
        return [want for want in absent if want not in doubtful], doubtful

    def found_as_before(self, want: NetRow) -> bool:
        """Whether a row that has now been written still had the values that the session saw."""
        have = next((row for row in self._done if (row.table, row.key) == (want.table, want.key)), None)
        columns = self.tables[want.table].by_name
        return have is not None and all(
            before in (want.before.get(name), want.after[name]) or columns[name].kind in _CLOCK
            for name, before in have.before.items()
            if name in want.after
        )

    def _updated_more(self) -> bool:
        """
        Whether a column changed that the session left alone.

        A row that was deleted and inserted again is an update in the net, and so fires update triggers that the session
        never fired.
        """
        asked = {(identity(row.table, row.key), name) for row in self._wanted for name in row.after}
        updates = (row for row in self._net if row.action == "update")
        return any((identity(row.table, row.key), name) not in asked for row in updates for name in row.after)

    def _balanced_keyless_tables(self) -> set[str]:
        """Tables without a key that gained and lost the right rows. Equal rows need not be told apart."""
        keyless = {name for name, table in self.tables.items() if not table.key}
        balance = Counter[Identity]()
        for sign, rows in ((1, self._wanted), (-1, self._net)):
            for row in (row for row in rows if row.table in keyless):
                balance[identity(row.table, row.key)] -= sign * (row.action != "insert")
                balance[identity(row.table, row.final_key)] += sign * (row.action != "delete")
        return keyless - {table for (table, _), count in balance.items() if count}

    def _compare_insert(self, want: NetRow, have: NetRow, gap: Gap) -> None:
        if wrong := self._wrong(want, have.after):
            gap.miscounted |= want.table in self._rewritten and want.updates > have.updates
            gap.corrections.append(NetRow(want.table, "update", have.key, {}, wrong))

    def _compare_update(self, want: NetRow, have: NetRow | None, gap: Gap) -> None:
        """
        Compare an update in the journal (`want`) with what was really written (`have`), and record the difference in
        `gap`. Each column that differs is one of three cases:

        - The session set it directly. It goes into `gap.missing`, to be written again. If the table has a BEFORE UPDATE
          trigger and none of its writes was skipped, that trigger changed the value, and the last case applies.
        - A trigger set it, starting from the same value as in the session. The journal's value goes into
          `gap.corrections`.
        - Otherwise the written value is kept. Say a counter went from 5 to 6 in the session, and production has since
          raised it to 8. Then 9 is right, and any other increment sets `gap.miscounted`.
        """
        if have is None or have.action == "delete":
            gap.miscounted |= any(name not in want.direct for name in want.after)
            gap.missing += [own_part(want)]
            return
        table, now, was = self.tables[want.table], have.context | have.after, have.context | have.before
        missing, corrected = {}, {}
        for name, value in self._wrong(want, now).items():
            by_trigger = name not in want.direct
            if not by_trigger and (want.table not in self._rewritten or want.table in self.unsure):
                missing[name] = value
            elif by_trigger and was.get(name) == want.before.get(name):
                corrected[name] = value
                gap.miscounted |= want.table in self._rewritten and want.updates > have.updates
            else:
                increment = _increment(table, name, was.get(name), now.get(name))
                gap.miscounted |= increment != _increment(table, name, want.before.get(name), value) or (
                    increment is None and want.updates > have.updates
                )
        for rows, values in ((gap.missing, missing), (gap.corrections, corrected)):
            rows += [NetRow(want.table, "update", have.final_key, {}, values)] if values else []

    def _wrong(self, want: NetRow, now: Values) -> Values:
        """The journal's values that the row lacks, except times that a trigger would only set again."""
        columns, stamped = self.tables[want.table].by_name, want.table in self._rewritten
        return {
            name: value
            for name, value in want.after.items()
            if now.get(name) != value and not columns[name].generated and not (stamped and columns[name].kind in _CLOCK)
        }


def _met_other_values(want: NetRow, have: NetRow | None) -> bool:
    """Whether a write of the session's own found its row gone, or the columns that it sets changed."""
    if want.derived or (want.action == "update" and not want.direct):
        return False
    if have is None:
        return True
    found = have.context | have.before
    return any(found.get(name) != want.before[name] for name in want.direct if name in want.before)


def own_part(row: NetRow) -> NetRow:
    """An update without the columns that only triggers wrote."""
    if row.action != "update" or (len(row.direct) == len(row.after) and all(n in row.after for n in row.direct)):
        return row
    return replace(row, after={name: value for name, value in row.after.items() if name in row.direct})


def _increment(table: Table, name: str, before: str | None, after: str | None) -> Decimal | None:
    try:
        numeric = table.by_name[name].kind in ("int", "decimal", "float")
        return Decimal(after or 0) - Decimal(before or 0) if numeric else None
    except InvalidOperation:
        return None
