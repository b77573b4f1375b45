"""Whole tables of bookkeeping: those that reads write to, and those that follow writes to other tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cowscore_django.host import bookkeeping
from cowscore_django.host.conventions import is_named_as_log
from cowscore_django.host.generic_keys import generic_keys
from cowscore_django.learning import shapes
from cowscore_django.learning.proposals import Proposal, Setting, Tally, some_of
from cowscore_django.learning.requests import Request, Write
from cowscore_django.learning.subjects import Subjects, contains, subjects_of
from cowscore_django.rows.tables import Table

_SELECTED = re.compile(r'\b(?:FROM|JOIN) (?:"?\w+"?\.)?"?(\w+)')
_MOST_BURIED = 200

# What a request wrote: for each table, the columns that it updated, or None for an insert or a delete.
Footprint = frozenset[tuple[str, frozenset[str] | None]]


@dataclass
class _Usage:
    table: Table
    reads: Tally = field(default_factory=Tally)  # reads that added rows
    writes: Tally = field(default_factory=Tally)  # other requests that wrote to it
    follows: dict[str, str] = field(default_factory=dict)  # by route: the model that those were about
    inserted: bool = False
    rewritten: bool = False  # a row changed or went, other than with a delete or just after it was made
    edits_copied: int = 0  # edits in which it got a copy of the request's text
    copied: int = 0
    objection: str = ""


class TableEvidence:
    def __init__(self) -> None:
        self._usage: dict[str, _Usage] = {}
        self._selected: set[str] = set()  # tables that some statement read, by `relname`
        self._written_by_reads: dict[str, set[str]] = {}  # columns, by table
        self._footprints: set[tuple[str, Footprint]] = set()  # of requests without a subject, with their routes
        self._purposeful: set[str] = set()  # routes on which some request had a subject
        self._buried: list[tuple[str, str, set[str]]] = []  # of this session: a text, its route, and its tables
        self._only_homes: dict[frozenset[str], str] = {}  # tables that alone kept a request's text, and the route

    def see(self, request: Request) -> None:
        for statement in request.operation.statements:
            self._selected.update(_SELECTED.findall(statement["sql"]))
        by_table: dict[str, list[Write]] = {}
        for write in request.writes:
            by_table.setdefault(write.table.name, []).append(write)
            self._usage.setdefault(write.table.name, _Usage(write.table))
        subjects = subjects_of(request)
        for name, reason in subjects.tables.items():
            self._usage[name].objection = self._usage[name].objection or reason
        for name, writes in by_table.items():
            if request.is_read:
                self._see_read(request, self._usage[name], writes)
            elif request.operation.method:
                self._see_write(request, self._usage[name], writes, subjects)
        if not request.is_read:
            self._note_purpose(request, subjects)

    def end_session(self) -> None:
        self._only_homes.update({frozenset(tables): route for _, route, tables in self._buried})
        self._buried = []

    def proposals(self) -> Iterator[Proposal]:
        found = {name: each for name, usage in self._usage.items() if (each := self._evidence(usage))}
        objections = self._sole_work(set(found))
        for name, (setting, evidence) in found.items():
            usage = self._usage[name]
            yield Proposal(setting, usage.table.label, evidence, usage.objection or objections.get(name, ""))

    def _see_read(self, request: Request, usage: _Usage, writes: list[Write]) -> None:
        if any(write.change.action == "insert" for write in writes):
            usage.reads.add(request.route)
        for write in (write for write in writes if write.edits):
            usage.rewritten = True
            self._written_by_reads.setdefault(write.table.name, set()).update(write.change.after)

    def _see_write(self, request: Request, usage: _Usage, writes: list[Write], subjects: Subjects) -> None:
        usage.writes.add(request.route)
        others = [*(self._usage[name].table for name in subjects.tables), *request.worked_on]
        if others and others[0].name != usage.table.name and request.route in usage.writes.routes:
            usage.follows.setdefault(request.route, others[0].label)
        usage.inserted |= any(write.change.action == "insert" for write in writes)
        if not request.is_delete:
            usage.rewritten |= any(request.is_work(write) and not write.made_here for write in writes)
        if usage.table.name in subjects.copies:
            usage.copied += 1
            usage.edits_copied += any(write.edits and request.is_work(write) for write in writes)

    def _note_purpose(self, request: Request, subjects: Subjects) -> None:
        """Keep what `_sole_work` needs, which can only be judged once every candidate is known."""
        if subjects.tables:
            self._purposeful.add(request.route)
        else:
            work = filter(request.is_work, request.writes)
            marks = ((write.table.name, frozenset(write.change.after) if write.edits else None) for write in work)
            self._footprints.add((request.route, frozenset(marks)))
        # A draft's text is only in its revision, until a later request publishes it.
        for text, _, tables in self._buried:
            tables.update(write.table.name for write in request.writes if contains(write, text))
        if not request.is_attempt:
            self._buried += [(text, request.route, tables) for text, tables in subjects.buried]
            del self._buried[_MOST_BURIED:]

    def _evidence(self, usage: _Usage) -> tuple[Setting, str] | None:
        table = usage.table
        if shapes.is_declared_link(table) or bookkeeping.has_placeholders(table):
            return None
        if usage.reads:
            seen = f"{usage.reads.describe('read')} added rows to it"
            if usage.rewritten or table.relname in self._selected or shapes.is_referred_to(table):
                return "IGNORE", f"{seen}. Later work may need those rows, so they are still rebuilt and promoted."
            return "TRANSIENT", f"{seen}. No request read them back, and no model refers to them."
        # A user is subscribed only once, so that may be seen only once.
        is_enough = usage.writes.count > 1 or shapes.is_follower_list(table)
        kind = self._kind(usage) if usage.follows and is_enough else ""
        seen = (
            f"it followed writes to {some_of(set(usage.follows.values()))} in {usage.writes.describe()}" if kind else ""
        )
        return ("IGNORE", f"{kind}: {seen}.") if kind else None

    def _kind(self, usage: _Usage) -> str:
        """What sort of bookkeeping a table is that only writes have written to. Empty if it may be real work."""
        table = usage.table
        if shapes.is_statistics(table):
            return "Statistics"
        if shapes.holds_money(table):
            return ""
        if shapes.is_index(table):
            return "An index"
        if shapes.is_follower_list(table) and usage.inserted:
            return "A list of who is notified, which the host keeps by itself"
        if usage.edits_copied and usage.copied == usage.writes.count:
            return "A copy of text that another table holds"
        if usage.rewritten or not usage.inserted:
            return ""
        widespread = len(set(usage.follows.values())) > 1 or len(usage.writes.routes) > 2
        # A row that others point at may be their content, as a document's current version is.
        if is_named_as_log(table) and (widespread or generic_keys(table) or not shapes.is_referred_to(table)):
            return "An append-only log"
        return "Append-only" if widespread and shapes.could_be_a_log(table) else ""

    def _sole_work(self, candidates: set[str]) -> dict[str, str]:
        """Objections to the tables without which some request would have done nothing, or its text would be lost."""
        unscored, found = bookkeeping.unscored(), {}
        left_out = candidates | {name for name, usage in self._usage.items() if unscored.table(usage.table)}
        left_out -= {name for name in candidates if self._usage[name].objection}
        request_logs = {name for name in candidates if self._logs_every_request(self._usage[name])}

        def is_purpose(name: str, columns: frozenset[str] | None) -> bool:
            incidental = self._written_by_reads.get(name, set()) | unscored.columns(self._usage[name].table)
            return name not in left_out and not (columns and columns <= incidental)

        idle = {key for key in self._footprints if not any(is_purpose(*mark) for mark in key[1])}
        purposeful = self._purposeful | {route for route, _ in self._footprints - idle}
        for route, footprint in sorted(idle, key=lambda key: key[0]):
            # On a route that does real work at other times, this request found nothing to do and was only logged.
            for name in {name for name, _ in footprint} - request_logs:
                if route not in purposeful or self._usage[name].rewritten:
                    found[name] = f"{route} wrote nothing else"
        for tables, route in self._only_homes.items():
            if tables <= left_out:
                found |= dict.fromkeys(tables - request_logs, f"a text that {route} gave is kept nowhere else")
        return found

    def _logs_every_request(self, usage: _Usage) -> bool:
        return bool(usage.reads and not usage.rewritten and usage.table.relname not in self._selected)
