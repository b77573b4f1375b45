"""A session's chosen requests, with the reads and logins that they need, ready to be sent again."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta

from cowscore_django.apply.replay import without
from cowscore_django.conf import config
from cowscore_django.equality.clocks import Span
from cowscore_django.host import bookkeeping
from cowscore_django.host.conventions import BOOKKEEPING
from cowscore_django.host.models import stamp_columns
from cowscore_django.models import Effect, Operation, Session
from cowscore_django.protocols import exchange_of
from cowscore_django.reruns.logins import Login
from cowscore_django.reruns.measuring import NoiseMap, measure
from cowscore_django.reruns.outcome import Done, Outcome
from cowscore_django.reruns.pairing import is_bookkeeping, look_up_untouched, new_keys
from cowscore_django.reruns.recording import Recording
from cowscore_django.reruns.transaction import Answer, Request, Transaction
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import identity


class CannotRerun(Exception):
    """The message says why, as a clause: "operation 2 is Python code, not a request"."""


class HostRefuses(Exception):
    """A request that succeeded in the session does not now."""

    def __init__(self, answer: Answer) -> None:
        super().__init__(f"Operation {answer.draft.number} was refused.")
        self.answer = answer


@dataclass(frozen=True)
class Step:
    operation: Operation
    changes: list[RowChange]
    effects: list[Effect]


class Script:
    """
    Raises `CannotRerun`. `steps` are all of the session's, and `chosen` the numbers of those that matter.

    `kept` has their recordings. With a `login`, they are sent as that user: never in a run that commits.
    """

    def __init__(
        self,
        session: Session,
        steps: Sequence[Step],
        chosen: Collection[int],
        kept: Mapping[int, Recording | None],
        login: Login | None = None,
    ) -> None:
        self.session, self.login = session, login
        _require_repeatable(steps, chosen, kept)
        self.recordings = {number: recording for number, recording in kept.items() if recording}
        last = max(chosen, default=0)
        self.steps = [
            step
            for step in steps
            if (number := step.operation.number) in self.recordings
            and (number in chosen or (number < last and self._prepares(step)))
        ]
        self._chosen = chosen
        self.approved = Outcome([self._as_recorded(step) for step in self.steps], session.tables)

    def _prepares(self, step: Step) -> bool:
        """Whether it is a read or a login: later requests may need it, and it does nothing that needs approval."""
        operation, exchange = step.operation, step.operation.as_exchange()
        issued = self.recordings[operation.number].issued
        if operation.decision or exchange.failed:
            return False
        # What a promoted request left in a cookie or the session store is carried forward. A token may have expired.
        if operation.promoted_at and all(place.startswith("cookie ") for place in issued):
            return False
        if any(effect.kind != "cache" and effect.state in ("held", "released") for effect in step.effects):
            return False
        logs = exchange.is_safe or (issued and not operation.promoted_at)  # so an ignored row is not its purpose
        for change in step.changes:
            table = self.session.tables[change.table]
            stamps = config().unscored.columns(table) if exchange.is_safe else frozenset()
            stamps |= stamp_columns(table) if logs else frozenset()
            only_stamps = change.action == "update" and logs and stamps.issuperset(change.after)
            if operation.promoted_at and BOOKKEEPING.table(table):
                return False
            is_record = BOOKKEEPING.covers(table, change) or bookkeeping.is_package_row(table, change)
            if not (is_record or only_stamps or (logs and is_bookkeeping(table))):
                return False
        return True

    def _as_recorded(self, step: Step) -> Done:
        operation = step.operation
        earliest = operation.started_at - timedelta(seconds=config().hold_seconds)
        span = Span(earliest, operation.started_at, operation.finished_at)
        if operation.promoted_at:
            return Done(operation.number, span, [], [])
        return Done(operation.number, span, self._after_earlier_promotions(step.changes), list(step.effects))

    def _after_earlier_promotions(self, changes: list[RowChange]) -> list[RowChange]:
        """An earlier step of the promotion may have written a new code or time. That is not production's edit."""
        drift: dict[object, dict[str, tuple[str | None, str | None]]] = {}
        for table, key, column, was, now in (entry for r in self.recordings.values() for entry in r.promoted_values):
            drift.setdefault(identity(table, key), {})[column] = was, now

        def corrected(change: RowChange) -> RowChange:
            moved = drift.get(identity(change.table, change.key), {})
            before, context = (
                {name: moved[name][1] if name in moved and moved[name][0] == t else t for name, t in side.items()}
                for side in (change.before, change.context)
            )
            return replace(change, before=before, context=context)

        return list(map(corrected, changes)) if drift else changes

    def run(self, transaction: Transaction) -> tuple[Outcome, list[Answer]]:
        """Raises `HostRefuses`, or `CannotRerun` if the requests' credentials no longer hold."""
        for recording in self.recordings.values():
            transaction.replaced |= recording.replaced
        outcome, answers = Outcome([], {}), []
        for step in self.steps:
            operation = step.operation
            recording, is_new = self.recordings[operation.number], operation.promoted_at is None
            request = Request(operation.number, recording, step.changes, self.session.tables, is_new, self.login)
            answer = transaction.send(request)
            if self.login and self.login.user and answer.draft.actor not in (self.login.user, ""):
                raise CannotRerun(f"operation {operation.number} signs in as another user")
            if operation.number in self._chosen or answer.refusal:
                _require_accepted(operation, answer)
            draft = answer.draft
            outcome.tables |= draft.tables
            span = Span(transaction.began_at, draft.started_at, answer.finished_at)
            changes = without(draft.changes, draft.tables, config().transient)
            for effect in draft.effects:  # as the journal would
                effect.summary, effect.detail = draft.masker.text(effect.summary), draft.masker.data(effect.detail)
            outcome.steps.append(Done(operation.number, span, changes, list(draft.effects)))
            answers.append(answer)
        with transaction.own_queries():
            look_up_untouched(self.approved, outcome)
        return outcome, answers

    def noise(
        self, transaction: Transaction, suffices: Callable[[Outcome, NoiseMap], bool]
    ) -> tuple[Outcome, NoiseMap]:
        """
        Run it twice, and leave nothing. The transaction must have one snapshot, or production's changes would pass for
        noise. A signed value changes only once a second, so unless the noise `suffices`, it runs again a second later.
        """
        noise: NoiseMap = {}
        with transaction.undone():
            first, _ = self.run(transaction)
        for pause in (0, 1):
            time.sleep(
                max(0, first.steps[-1].span.finished.timestamp() // 1 + 1 - time.time()) if pause and first.steps else 0
            )
            with transaction.undone():
                again, _ = self.run(transaction)
            measure(noise, first, again, new_keys(self.approved))
            if suffices(again, noise):
                break
        return again, noise


def _require_repeatable(steps: Sequence[Step], chosen: Collection[int], kept: Mapping[int, Recording | None]) -> None:
    for step in steps:
        if any(effect.state == "sent" for effect in step.effects):
            raise CannotRerun(f"operation {step.operation.number} has sent something for real, and would do so again")
    for step in (step for step in steps if step.operation.number in chosen):
        number = step.operation.number
        if not step.operation.method:
            raise CannotRerun(f"operation {number} is Python code, not a request")
        if number in kept and not kept[number]:
            raise CannotRerun(f"operation {number} was sealed with a SECRET_KEY that is not in SECRET_KEY_FALLBACKS")
        if number not in kept and (step.changes or any(effect.state == "held" for effect in step.effects)):
            raise CannotRerun(f"the request of operation {number} was not kept: RERUN was off, or it was too large")


def _require_accepted(operation: Operation, answer: Answer) -> None:
    """An expired login may answer with a redirect, just as success does, so the user is what tells."""
    draft, failed_then = answer.draft, operation.as_exchange().failed
    # A 401 to a user whom the host still knows, or to a visitor who never had credentials, is a refusal like any other.
    had_credentials = operation.actor or "Authorization" in operation.request_headers
    unknown = draft.status_code == 401 and had_credentials and not (draft.actor or failed_then)
    if unknown or (operation.actor and answer.anonymous):
        raise CannotRerun(f"the credentials that operation {operation.number} sent are no longer valid")
    if answer.refusal or (exchange_of(draft).failed and not failed_then):
        raise HostRefuses(answer)
