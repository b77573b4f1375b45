"""Columns that the host fills in by itself: on reads, on any write to their row, or from another column."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.utils.html import strip_tags

from cowscore_django.host.conventions import name_words
from cowscore_django.host.models import fields_by_column, is_automatic, model_of, stamp_columns
from cowscore_django.host.trees import tree_columns
from cowscore_django.learning.fields import Fields, selector_of
from cowscore_django.learning.proposals import Proposal, Setting, Tally, counted
from cowscore_django.learning.requests import Request, Write
from cowscore_django.rows.tables import Column, Table

# Not "position" or "order": in a list that a person arranges, the order of creation is the work.
_SERIAL = re.compile(r"(\w+_)?(number|sequence|seq)(_id|_no)?|sort_order")
_MAXIMUM = re.compile(r'MAX\((?:"\w+"\.)?"(\w+)"\)')
_LAST_USE = re.compile(r"last_(used|seen|active|access|accessed)(_at|_on|_time)?")
_MOST_CAUSES = 20


@dataclass
class _Usage:
    table: Table
    column: Column
    reads: Tally = field(default_factory=Tally)  # reads that changed it
    edits: Tally = field(default_factory=Tally)  # other requests that changed it in an older row
    ways: set[str] = field(default_factory=set)  # how it changed: see `_way`
    renewed: bool = False  # from an earlier time to now
    renewed_by_reads: bool = False
    causes: set[frozenset[str]] = field(default_factory=set)  # for each edit, the columns that the request changed
    missed: bool = False  # a request changed other columns of a row, and this one stayed
    alone: str = ""  # a route that changed it and nothing else
    numbered: Tally = field(default_factory=Tally)  # requests whose new row got the next value
    unordered: bool = False
    stripped_from: str = ""
    stripped: int = 0


class ColumnEvidence:
    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._usage: dict[tuple[str, str], _Usage] = {}
        self._latest: dict[tuple[str, str], float] = {}  # in this session's last new row

    def see(self, request: Request) -> None:
        if not request.operation.method:
            return
        by_table: dict[str, list[Write]] = {}
        for write in request.writes:
            by_table.setdefault(write.table.name, []).append(write)
        for writes in by_table.values():
            self._see_edits(request, [write for write in writes if write.edits and write.change.after])
            self._see_new(request, [write for write in writes if write.change.action == "insert"])
            self._see_markup(writes[0])

    def end_session(self) -> None:
        self._latest = {}

    def proposals(self) -> Iterator[Proposal]:
        for usage in self._usage.values():
            table, name = usage.table, usage.column.name
            declared = fields_by_column(model_of(table)).get(name)
            if is_automatic(declared) or usage.column.generated or name in {*table.key, *tree_columns(table)}:
                continue
            if found := _by_reads(usage) or _by_writes(usage):
                objection = self._fields.objection(table, name)
                if name in stamp_columns(table) and not objection:  # it means the same on every model that inherits it
                    yield from (Proposal(found[0], each, found[1]) for each in self._fields.with_heirs(table, name))
                else:
                    yield Proposal(found[0], selector_of(table, name), found[1], objection or _objection(usage))

    def _of(self, table: Table, name: str) -> _Usage:
        if (table.name, name) not in self._usage:
            self._usage[table.name, name] = _Usage(table, table.column(name))
        return self._usage[table.name, name]

    def _see_edits(self, request: Request, writes: list[Write]) -> None:
        if not writes:
            return
        table, changed = writes[0].table, {name for write in writes for name in write.change.after}
        given = frozenset(changed.intersection(request.named_columns(writes[0])))
        for write in writes:
            for name in write.change.after:
                self._of(table, name).ways.add(_way(request, write, name))
        if request.is_read:
            for name in changed:
                self._of(table, name).reads.add(request.route)
                self._of(table, name).renewed_by_reads |= name in request.renewed(writes[0])
            return
        work = changed - stamp_columns(table)
        others = any(other.name != table.name for other in request.worked_on)
        for name in table.by_name:
            usage = self._of(table, name)
            usage.missed |= bool(given) and name not in changed
            if name in changed:
                usage.edits.add(request.route)
                usage.renewed |= name in request.renewed(writes[0])
                if len(usage.causes) < _MOST_CAUSES or not given:
                    usage.causes.add(given)
                if work == {name} and not others:
                    usage.alone = request.route

    def _see_new(self, request: Request, writes: list[Write]) -> None:
        for column in writes[0].table.columns if writes else ():
            if column.kind in ("int", "float") and not column.references and _SERIAL.fullmatch(column.name):
                usage, place = self._of(writes[0].table, column.name), (writes[0].table.name, column.name)
                value, latest = float(writes[0].change.after.get(column.name) or 0), self._latest.get(place)
                usage.unordered |= len(writes) > 1  # rows made together are numbered in the order that was asked for
                looked_up = (name for each in request.operation.statements for name in _MAXIMUM.findall(each["sql"]))
                if (latest is not None and value > latest) or any(map(_SERIAL.fullmatch, looked_up)):
                    usage.numbered.add(request.route)
                self._latest[place] = value

    def _see_markup(self, write: Write) -> None:
        texts = {name: text for name, text in write.change.after.items() if text}
        for source in (name for name in texts if write.table.column(name).kind == "text" and "</" in texts[name]):
            alike = [name for name in texts if name != source and name_words(name)[:1] == name_words(source)[:1]]
            for name in (name for name in alike if texts[name] == strip_tags(texts[source])):
                usage = self._of(write.table, name)
                usage.stripped_from, usage.stripped = source, usage.stripped + 1


def _way(request: Request, write: Write, name: str) -> str:
    old, new, column = write.change.before.get(name), write.change.after[name], write.table.column(name)
    if new is None:
        return "cleared"
    if request.is_now(write.table, name, new):
        return "now"
    if column.kind == "int" and not column.references and new.isdecimal() and str(int(new) - 1) == old:
        return "counted"
    return "other"


def _by_reads(usage: _Usage) -> tuple[Setting, str] | None:
    """A read can do real work too, such as marking a message as read. Only a stamp or a counter is taken for none."""
    if not usage.reads:
        return None
    reads, several = usage.reads.describe("read"), len(usage.reads.routes) > 1
    if usage.ways == {"now"} and (usage.renewed_by_reads or several or usage.column.name.startswith("last_")):
        return "TRANSIENT", f"{reads} set it to the current time."
    if usage.ways == {"counted"}:
        return "IGNORE", f"{reads} added 1 to it."
    if usage.column.kind == "other" or usage.column.name.startswith("last_"):
        return ("IGNORE", f"{reads} changed it.") if several else None
    return None


def _by_writes(usage: _Usage) -> tuple[Setting, str] | None:
    table, column = usage.table, usage.column
    if usage.numbered and not (usage.edits or usage.unordered):
        return (
            "IGNORE",
            f"It follows the order of creation: a new row got the next value in {usage.numbered.describe()}.",
        )
    if usage.stripped:
        source = table.column(usage.stripped_from).field or usage.stripped_from
        return "IGNORE", f"It was {source} without its markup in {counted(usage.stripped, 'request')}."
    if not usage.edits:
        return None
    edits = usage.edits.describe()
    if column.name in stamp_columns(table) and (column.references or usage.ways <= {"now", "cleared"}):
        return "IGNORE", f"It records who saved a row, or when: {edits} changed it in {table.label} unasked."
    if _is_renewed_everywhere(usage):
        setting: Setting = "TRANSIENT" if _LAST_USE.fullmatch(column.name) else "IGNORE"
        return setting, f"{edits} set it to the current time, whatever they were about."
    causes = [cause for cause in usage.causes if cause]
    automatic = usage.ways in ({"now"}, {"counted"}) or column.type == "tsvector"
    if automatic and not usage.missed and any(one.isdisjoint(other) for one in causes for other in causes):
        return "IGNORE", f"It changed with every edit of its row, whichever field was edited: {edits}."
    # Such as `completed_at`, which is set and cleared as `state` changes. The state is still scored.
    always = frozenset.intersection(*usage.causes)
    states = sorted(table.column(name).field or name for name in always if _is_state(table, name))
    if states and "now" in usage.ways and usage.ways <= {"now", "cleared"} and usage.edits.count > 1:
        return "IGNORE", f"It is the time at which {states[0]} changed, and never changed without it: {edits}."
    return None


def _is_renewed_everywhere(usage: _Usage) -> bool:
    return usage.ways == {"now"} and usage.renewed and len(usage.edits.routes) + len(usage.reads.routes) > 2


def _objection(usage: _Usage) -> str:
    model = model_of(usage.table)
    ordering = [str(each).lstrip("-") for each in model._meta.ordering or ()] if model else []
    if usage.numbered and usage.column.field in ordering:
        return "its rows are listed in that order, which a task may care about"
    # A request that finds nothing to do still renews a token's `last_used`.
    if usage.alone and not (usage.renewed_by_reads or _is_renewed_everywhere(usage)):
        return f"{usage.alone} changed nothing else"
    return ""


def _is_state(table: Table, name: str) -> bool:
    column, declared = table.column(name), fields_by_column(model_of(table)).get(name)
    return bool(column.references or column.kind == "bool" or getattr(declared, "choices", None))
