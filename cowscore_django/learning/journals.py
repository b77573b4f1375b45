"""Read the journals a session at a time, and put the proposals together."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from cowscore_django import journal
from cowscore_django.conf import config
from cowscore_django.host import bookkeeping
from cowscore_django.host.models import all_models, model_for_label
from cowscore_django.host.selectors import as_table
from cowscore_django.learning.columns import ColumnEvidence
from cowscore_django.learning.fields import Fields
from cowscore_django.learning.proposals import SETTINGS, Lesson, Proposal
from cowscore_django.learning.requests import Request, Write
from cowscore_django.learning.soft_deletes import SoftDeleteEvidence
from cowscore_django.learning.tables import TableEvidence
from cowscore_django.models import Operation, Session, Task
from cowscore_django.rows.net import Identity, identity
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Table

MOST_SESSIONS = 500


def learn(most_sessions: int = MOST_SESSIONS) -> Lesson:
    """Only counts outlive a session's turn, so memory is bounded by LIMITS and not by the number of sessions."""
    fields, sessions, requests = Fields(), 0, 0
    readers = TableEvidence(), ColumnEvidence(fields), SoftDeleteEvidence(fields)
    tables: dict[str, Table] = {}
    for task in Task.objects.iterator():
        fields.see_task(task)
    for session in _sessions(most_sessions):
        sessions += 1
        tables = {table.label: table for table in session.tables.values()} | tables
        for request in _requests(session):
            requests += 1
            fields.see(request)
            for reader in readers:
                reader.see(request)
        for reader in readers:
            reader.end_session()

    found = [each for reader in readers for each in reader.proposals() if _exists(each.selector, tables)]
    found = [replace(each, objection=each.objection or fields.expected.get(each.selector, "")) for each in found]
    needed = sorted(_uncovered(found, tables), key=lambda each: (SETTINGS.index(each.setting), each.selector))
    return Lesson(sessions, requests, [p for p in needed if not p.objection], [p for p in needed if p.objection])


def _sessions(most: int) -> Iterator[Session]:
    """The newest, and references ahead of others: they show what the tasks are about, which must never be proposed."""
    newest = Session.objects.filter(operation_count__gt=0).values_list("pk", flat=True)
    references = newest.filter(role=Session.Role.REFERENCE)[: (most + 1) // 2]
    for pk in islice(dict.fromkeys([*references, *newest[:most]]), most):
        yield from Session.objects.defer("frozen_task", "findings").filter(pk=pk)  # it may have been pruned since


def _requests(session: Session) -> Iterator[Request]:
    """A write that failed or was rejected is no evidence, since it may have stopped half-way."""
    is_attempt = session.role == Session.Role.AGENT and session.task_id is not None
    makers: dict[Identity, Request] = {}
    for entry in journal.read(session):
        request = Request(entry.operation, is_attempt)
        failed = request.exchange.failed and not request.exchange.is_safe
        if failed or entry.operation.decision == Operation.Decision.REJECT:
            continue
        for change in entry.changes:
            row = identity(change.table, change.key)
            if change.action == "insert":
                makers[row] = request
            maker, table = makers.get(row), session.tables[change.table]
            if not bookkeeping.is_package_row(table, change):
                request.writes.append(Write(table, change, bool(maker and maker.is_read), maker is request))
        yield request


def _exists(selector: str, tables: dict[str, Table]) -> bool:
    """False for a model or field that has been removed since, which the system check would refuse."""
    table = tables.get(selector) or tables.get(selector.rpartition(".")[0])
    if table is None or table.model is None:
        return True
    return bool(_targets(selector)) if selector not in tables else model_for_label(selector) is not None


def _targets(selector: str) -> list[Table]:
    """Each field that a field's selector names, as a table of one column."""
    label, _, name = selector.rpartition(".")
    models = all_models() if label == "*" else filter(None, [model_for_label(label)])
    return [as_table(model, field) for model in models for field in model._meta.local_fields if field.name == name]


def _uncovered(proposals: Iterable[Proposal], tables: dict[str, Table]) -> Iterator[Proposal]:
    """Leave out what the settings cover, and what an earlier proposal does: a table comes before its columns."""
    unscored, soft = bookkeeping.unscored(), config().soft_delete
    said: set[tuple[str, str]] = set()
    for proposal in proposals:
        selector, is_soft = proposal.selector, proposal.setting == "SOFT_DELETE"
        owner, _, name = selector.rpartition(".")
        known = soft if is_soft else unscored
        if selector in tables:
            covered = known.table(tables[selector])
        elif targets := _targets(selector):
            covered = all(known.columns(target) or unscored.table(target) for target in targets)
        else:
            covered = owner in tables and name in known.columns(tables[owner])
        if not covered and (proposal.setting, selector) not in said:
            said.add((proposal.setting, selector))
            yield proposal
            if not (proposal.objection or is_soft):
                unscored |= Selectors([selector])
