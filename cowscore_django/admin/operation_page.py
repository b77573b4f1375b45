"""What an operation's page shows: its changes with names in place of keys, its effects and its SQL."""

from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.http import HttpRequest

from cowscore_django.admin import access, timeline
from cowscore_django.admin.pages import page_of
from cowscore_django.host.bookkeeping import unscored
from cowscore_django.host.names import title_in
from cowscore_django.host.secrets import shown
from cowscore_django.host.soft_deletes import action_of
from cowscore_django.models import Change, ComparedRow, Effect, Operation, Session, Trial
from cowscore_django.redaction import MASK
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table
from cowscore_django.scoring import storage
from cowscore_django.scoring.inputs.names import Names
from cowscore_django.scoring.report.earlier_names import names_before

_PER_PAGE = 25
_MOST_UPDATES = 2000


@dataclass(frozen=True)
class Cell:
    value: Any
    name: str | None  # of the row that a foreign key points at


def context(request: HttpRequest, session: Session, operation: Operation) -> dict[str, Any]:
    changes = page_of(request, Change.objects.filter(operation=operation), "changes", _PER_PAGE)
    names = _names_before(session, operation)
    mistakes = ComparedRow.objects.filter(score=session.pk, operation=operation.number).exclude(state="matched")
    # Last come the cache entries that are never released, such as a throttle's counters.
    effects = Effect.objects.filter(operation=operation).defer("key", "payload")
    effects = effects.alias(private=Q(state="private")).order_by("private", "position")
    trials = Trial.objects.filter(session=session).values_list("pk", flat=True)
    return {
        "session": session,
        "trial": trials.first() if access.may(request, access.VIEW_RUNS) else None,
        "operation": operation,
        "exchange": operation.as_exchange(),
        "score": getattr(operation, "score", None),
        "milliseconds": (operation.finished_at - operation.started_at).total_seconds() * 1000,
        "timeline_page": timeline.page_number(operation.number),
        "mistakes": page_of(request, mistakes, "rows", _PER_PAGE),
        "changes": changes,
        "described": [_describe(change, session.tables[change.table], names) for change in changes],
        "effects": page_of(request, effects, "effects"),
        "statements": page_of(request, operation.statements, "sql"),
    }


def _names_before(session: Session, operation: Operation) -> Names:
    """The names that rows had once this operation was done, before later ones renamed them."""
    names = storage.names_for(session)
    later = Operation.objects.filter(session=session, number__gt=operation.number)
    updates = Change.objects.filter(
        operation__in=later.exclude(decision=Operation.Decision.REJECT), action="update", table__in=names.known
    ).order_by("operation__number", "position")
    return names_before(names, [change.as_row_change() for change in updates[:_MOST_UPDATES]], session.tables, shown)


def _describe(change: Change, table: Table, names: Names) -> dict[str, Any]:
    before, after = _cells(table, change.before, names), _cells(table, change.after, names)
    key = shown(table, change.key) if table.key else {}
    return {
        "change": change,
        "soft": action_of(table, change.as_row_change()) != change.action,
        "noun": timeline.noun(table),
        # The host's names are gathered when the session finishes. Until then, a row goes by its title.
        "name": names.row(table.name, change.key) or title_in(table, change.context | change.before | change.after),
        "key": ", ".join(f"{column} {value}" for column, value in key.items()),
        "unscored": unscored().covers(table, change.as_row_change()),
        # JSON columns forget the order of their keys; the table remembers it.
        "fields": [
            (table.column(column).field or column, before.get(column), after.get(column))
            for column in {**table.by_name, **before, **after}
            if column in before or column in after
        ],
    }


def _cells(table: Table, values: Values, names: Names) -> dict[str, Cell]:
    return {
        column: Cell(value, None if value == MASK else names.target(table, column, values[column]))
        for column, value in shown(table, values).items()
    }
