"""One page of a session's operations, each with a digest of what it did. The queries do not grow with the session."""

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import reduce
from operator import or_
from typing import Any

from django.db.models import Count, F, Q, QuerySet, Window
from django.db.models.functions import RowNumber
from django.http import HttpRequest

from cowscore_django.admin.pages import page_of
from cowscore_django.host.bookkeeping import unscored
from cowscore_django.host.conventions import NOT_DELETED
from cowscore_django.host.models import model_for_label
from cowscore_django.host.soft_deletes import soft_columns
from cowscore_django.models import Change, ComparedRow, Effect, Operation, Session
from cowscore_django.promotion.wording import names
from cowscore_django.protocols import Exchange, interpret, request_of
from cowscore_django.rows.tables import Table
from cowscore_django.templatetags.cowscore_admin import past

_PER_PAGE = 50
_DIFFS_EACH = 2
_WENT_WRONG = (
    Q(score__verdict__in=["harmful", "failed", "rejected", "wasted"])
    | Q(score__cause__gt="")
    | Q(score__isnull=True, status_code__gte=400)
)
_ROUTINE = Q(kind="cache") | Q(state__in=["ran", "retried", "private"])  # these are on the operation's own page


@dataclass
class TimelineItem:
    operation: Operation
    exchange: Exchange  # of the request alone
    errors: tuple[str, ...] = ()  # those inside a 200, until a score has them as findings
    wrote: list[str] = field(default_factory=list)  # "updated 3 issues"
    effects: list[tuple[str, int]] = field(default_factory=list)
    mistakes: list[ComparedRow] = field(default_factory=list)  # the first few rows that it is to blame for
    more_mistakes: int = 0

    @property
    def failed(self) -> bool:
        findings = self.operation.score.findings if hasattr(self.operation, "score") else []
        refused = self.errors or any(found["kind"] == "refused" for found in findings)
        return bool(refused) or (self.operation.status_code or 0) >= 400

    @property
    def actor(self) -> str:
        return self.operation.actor_name or self.operation.actor

    @property
    def arguments(self) -> str:
        arguments = self.exchange.arguments
        return json.dumps(arguments, ensure_ascii=False)[:200] if arguments else ""


def build(request: HttpRequest, session: Session) -> dict[str, Any]:
    operations = Operation.objects.filter(session=session)
    only_wrong = request.GET.get("show") == "wrong"
    errors = {} if hasattr(session, "score") else _errors_inside_success(operations)
    went_wrong = operations.filter(_WENT_WRONG | Q(number__in=list(errors)))
    page = page_of(request, _slim(went_wrong if only_wrong else operations), "page", _PER_PAGE)
    steps = {op.number: TimelineItem(op, interpret(request_of(op)), errors.get(op.number, ())) for op in page}
    if steps:
        on_page = Q(operation__in=[step.operation.pk for step in steps.values()])
        for number, phrase in _writes(session, Change.objects.filter(on_page)):
            steps[number].wrote.append(phrase)
        effects = (
            Effect.objects.filter(on_page).exclude(_ROUTINE).order_by("kind").values_list("operation__number", "kind")
        )
        for number, kind, count in effects.annotate(Count("pk")):
            steps[number].effects.append((kind, count))
        for row in _mistakes(session, list(steps)):
            steps[row.operation].mistakes.append(row)
            steps[row.operation].more_mistakes = max(0, row.total - _DIFFS_EACH)
    return {
        "page": page,
        "steps": list(steps.values()),
        "only_wrong": only_wrong,
        "went_wrong": went_wrong.count(),
    }


def page_number(operation: int) -> int:
    return (operation - 1) // _PER_PAGE + 1


def noun(table: Table, count: int = 1) -> str:
    return names.noun(model_for_label(table.model), table.label, count)


def _slim(operations: QuerySet[Operation]) -> QuerySet[Operation]:
    return operations.select_related("score").defer("response_headers", "response_body", "statements", "error")


def _errors_inside_success(operations: QuerySet[Operation]) -> dict[int, tuple[str, ...]]:
    """Until a session is scored, only its bodies tell. Every protocol keeps its errors in an object or a list."""
    bodies = Q(response_body__contains={}) | Q(response_body__contains=[])
    sent_something = Q(request_body__isnull=False) | ~Q(query="")
    unscored = operations.filter(bodies, sent_something, status_code__lt=400).defer("statements")
    return {op.number: errors.messages for op in unscored.iterator(200) if (errors := op.as_exchange().errors)}


def _writes(session: Session, changes: QuerySet[Change]) -> Iterator[tuple[int, str]]:
    """Leaves out the tables that are never scored: a log row beside every request says nothing."""
    soft = Q(pk__isnull=True)
    for table in session.tables.values():
        for column in soft_columns(table):
            changed = Q(table=table.name, action="update", after__has_key=column)
            soft |= changed & _unset("before", column) & ~_unset("after", column)
    groups = changes.order_by("table", "action").values_list("operation__number", "table", "action")
    for number, name, action, total, deleted in groups.annotate(total=Count("pk"), deleted=Count("pk", filter=soft)):
        table = session.tables[name]
        if not unscored().table(table):
            for verb, count in ((past(action), total - deleted), ("deleted", deleted)):
                if count:
                    yield number, f"{verb} {count:,} {noun(table, count)}"


def _unset(side: str, column: str) -> Q:
    return reduce(or_, (Q(**{f"{side}__contains": {column: text}}) for text in NOT_DELETED))


def _mistakes(session: Session, numbers: list[int]) -> Any:
    return (
        ComparedRow.objects.filter(score=session.pk, operation__in=numbers)
        .exclude(state=ComparedRow.State.MATCHED)
        .annotate(
            rank=Window(RowNumber(), partition_by=F("operation"), order_by="position"),
            total=Window(Count("pk"), partition_by=F("operation")),
        )
        .filter(rank__lte=_DIFFS_EACH)
    )
