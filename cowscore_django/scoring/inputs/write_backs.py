"""
A form, or a PUT, sends every field as it was when the request was made. Run again later, it writes those values over
what production has changed since. That is no part of what the request was for, so it is taken out of the re-run.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from cowscore_django.equality.spelling import respelt
from cowscore_django.equality.variations import as_object, patch_of, patched
from cowscore_django.protocols.messages import leaves
from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.net import Identity, identity
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.attempt import Step


class WriteBacks:
    """Give it one run's steps in order."""

    def __init__(self, tables: Mapping[str, Table]) -> None:
        self._tables = tables
        self._kept: dict[Identity, Values] = {}  # the values that rows would have without the write-backs
        self._renamed: dict[str | None, str | None] = {}  # in this step: production's text, by the one written back

    def without(self, recorded: Step, changes: Sequence[RowChange]) -> Iterator[RowChange]:
        """`changes` are what the `recorded` step did in the re-run."""
        then: dict[Identity, RowChange] = {}
        for change in (change for change in recorded.changes if change.action == "update"):
            first = then.setdefault(row := identity(change.table, change.key), change)
            before, after = change.before | first.before, first.after | change.after
            then[row] = replace(first, before=before, after=after)
        arguments = list(leaves(recorded.exchange.arguments))
        is_whole = recorded.is_whole_form
        named = {str(value) for name, value in arguments if name.lower().endswith(("id", "pk"))} if is_whole else set()
        links = {self._ends(change) for change in recorded.changes if change.action != "update"}
        self._renamed, left = {}, []
        for change in changes:
            row = identity(change.table, change.key)
            if change.action == "update":
                # A row of a formset that the request names, and that it then left alone, has only old values.
                untouched = row not in then and not named.isdisjoint(change.key.values()) and not change.derived
                left.append(self._update(change, then.get(row), is_whole, untouched))
            elif not (is_whole and self._ends(change) not in links and self._is_link_of(change, then, recorded)):
                left.append(change)
        # A text that the request wrote on purpose in one column is not an old one, wherever else it stands.
        for text in (text for change in then.values() for text in change.after.values()):
            self._renamed.pop(text, None)
        made = {identity(change.table, change.key) for change in left if change.action == "insert"}
        for change in left:
            yield self._with_new_texts(change) if identity(change.table, change.key) in made else change

    def _with_new_texts(self, change: RowChange) -> RowChange:
        """A row that the request makes, such as a revision, may hold a copy of a text that was written back."""
        after, table = dict(change.after), self._tables[change.table]
        for name, text in change.after.items() if self._renamed else ():
            if table.column(name).kind == "text":
                after[name] = self._renamed.get(text, text)
            elif table.column(name).kind == "json" and (document := as_object(text)):
                texts = ((key, value) for key, value in document.items() if isinstance(value, str))
                new = {key: self._renamed[value] for key, value in texts if value in self._renamed}
                after[name] = json.dumps(document | new, ensure_ascii=False) if new else text
        return replace(change, after=after)

    def _update(self, change: RowChange, then: RowChange | None, is_whole: bool, untouched: bool) -> RowChange:
        kept = self._kept.setdefault(identity(change.table, change.key), {})
        before, after = {name: kept.get(name, text) for name, text in change.before.items()}, dict(change.after)
        context = {name: kept.get(name, text) for name, text in change.context.items()}
        for name, text in change.after.items():
            kept.pop(name, None)
            seen = then.context.get(name, text and text + "?") if then and name not in then.after else None
            is_old = then and name not in then.after and (seen == text or respelt(seen, text))
            if untouched or (is_whole and is_old):
                del after[name]
                kept[name] = context[name] = before.pop(name)
                if text and self._tables[change.table].column(name).kind == "text":
                    self._renamed[text] = kept[name]
            elif then and name in then.after and self._tables[change.table].column(name).kind == "json":
                old, new, theirs = map(as_object, (then.before[name], then.after[name], before[name]))
                if old is not None and new is not None and theirs not in (None, old) and new == as_object(text):
                    kept[name] = after[name] = json.dumps(patched(theirs or {}, patch_of(old, new)), ensure_ascii=False)
        return replace(change, before=before, after=after, context=context)

    def _ends(self, change: RowChange) -> tuple[object, ...]:
        table, values = self._tables[change.table], change.before | change.after
        return change.table, *(values.get(column.name) for column in table.columns if column.references)

    def _is_link_of(self, change: RowChange, saved: Mapping[Identity, RowChange], step: Step) -> bool:
        """Whether it is a plain many-to-many link of a row that the request saved, in a field that the request sent."""
        table, values = self._tables[change.table], change.before | change.after
        ends = [column for column in table.columns if column.references]
        if len(ends) != 2 or len(table.columns) > 3 or not step.mentions_field(table.name.rpartition("_")[2]):
            return False
        targets = ((column.references, values.get(column.name)) for column in ends)
        return any(to and identity(to[0], {to[1]: text}) in saved for to, text in targets)
