"""Turn a stored session into the scorer's plain data."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any

from django.db.models import Case, When

from cowscore_django import journal
from cowscore_django.host.secrets import secret_columns, value_shower
from cowscore_django.models import Effect, Operation, Session, Snapshot
from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.attempt import Attempt, Outgoing, Step
from cowscore_django.scoring.inputs.names import Names
from cowscore_django.scoring.inputs.traits import Traits
from cowscore_django.scoring.matching.effects import outgoing
from cowscore_django.scoring.report.wording import Show
from cowscore_django.scoring.storage.snapshots import observe

_MOST_SECRETS = 200  # every value shown is searched for each of them


def snapshot_of(session: Session) -> Snapshot:
    return Snapshot.objects.filter(session=session).first() or observe(session)


def attempt_of(session: Session, snapshot: Snapshot) -> Attempt:
    effects: dict[int, list[str]] = {}
    sent: dict[int, list[Outgoing]] = {}
    details = Case(When(kind__in=("email", "http"), then="detail"))  # the only kinds that are compared
    listed = Effect.objects.filter(session=session).values_list("operation__number", "kind", "state", details)
    for number, kind, state, detail in listed:
        effects.setdefault(number, []).append(kind)
        sent.setdefault(number, []).extend(_as_in_session(kind, state, detail or {}))
    return Attempt(
        steps=[
            replace(_step_of(entry, effects.get(entry.operation.number, ())), sent=sent.get(entry.operation.number, ()))
            for entry in journal.read(session)
        ],
        tables=session.tables,
        traits={name: Traits(**traits) for name, traits in snapshot.traits.items()},
        names=Names(snapshot.names),
    )


def _as_in_session(kind: str, state: str, detail: dict[str, Any]) -> list[Outgoing]:
    """A promotion by re-running keeps the session's version of an effect under "approved", or None if it had none."""
    was = detail.get("approved", {"detail": detail})
    found = outgoing(kind, was["detail"]) if was and state not in ("blocked", "undone", "sent") else None
    return [found] if found else []


def _step_of(entry: journal.Entry, effects: Sequence[str]) -> Step:
    operation, response = entry.operation, entry.operation.as_exchange().response
    rules = [ruling["rule"] for ruling in operation.rulings if ruling["decision"] == Operation.Decision.REJECT]
    same = ("number", "started_at", "finished_at", "label", "method", "path", "query", "route", "actor", "actor_name")
    return Step(
        **{name: getattr(operation, name) for name in same},
        changes=entry.changes,
        body=operation.request_body,
        status=response.status,
        response=response.body,
        html=response.html,
        location=response.location,
        headers=operation.request_headers,
        sets_cookie=response.sets_cookie,
        statements=operation.statements,
        effects=effects,
        rejected_by=rules if operation.decision == Operation.Decision.REJECT else None,
    )


def masking(attempts: Sequence[Attempt]) -> Show:
    """As `host.secrets.shown`, and a secret that was copied into another column is masked there too."""
    masker = Masker()
    for attempt in attempts:
        secret = {name: secret_columns(table) for name, table in attempt.tables.items()}
        changes = (change for step in attempt.steps for change in step.changes)
        found = (values.get(name) for c in changes for name in secret[c.table] for values in (c.before, c.after))
        masker.learn(islice(filter(None, found), _MOST_SECRETS))

    @cache
    def shower(table: Table) -> Callable[[str, str | None], Any]:
        alone = value_shower(table)

        @cache  # most values are shown more than once
        def show_value(name: str, text: str | None) -> Any:
            value = alone(name, text)
            return masker.text(value) if type(value) is str else masker.data(value)

        return show_value

    def show(table: Table, values: Values) -> dict[str, Any]:
        show_value = shower(table)
        return {name: show_value(name, text) for name, text in values.items()}

    return show
