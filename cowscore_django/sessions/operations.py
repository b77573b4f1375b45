"""Run one operation: in the session's transaction, then past the limits and policies, then into the journal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from typing import TypeVar
from uuid import UUID

from cowscore_django import effects, policies
from cowscore_django.conf import config
from cowscore_django.context import Active, Draft, EffectDraft, current, within
from cowscore_django.errors import (
    BadRequest,
    Busy,
    Conflict,
    CowscoreError,
    OffLimits,
    OverLimit,
    Rejected,
    Unsupported,
)
from cowscore_django.isolation import rebuild, threads
from cowscore_django.isolation.connection.autocommit import gave_way
from cowscore_django.isolation.connection.wrapper import SessionDatabase
from cowscore_django.isolation.contention import pool
from cowscore_django.isolation.contention.retry import Retries
from cowscore_django.journal import lease, writer
from cowscore_django.journal.lease import Lease
from cowscore_django.limits import too_large, too_many_rows
from cowscore_django.sessions.readiness import require_enabled

_T = TypeVar("_T")


class _GaveWay(Busy):
    def __init__(self, why: str) -> None:
        super().__init__(str(gave_way(why)))
        self.why = why


def run(session_id: UUID, work: Callable[[Active], _T], by_id: bool = False) -> _T:
    """
    Call `work` as the session's next operation, and again from the start whenever it has to give way. `by_id`: the
    caller has shown only that it knows the id, which anyone who may view sessions does.
    """
    with next_turn(session_id) as turn:
        if by_id and turn.is_in_browser:
            raise OffLimits("This session is a person's recording. Only the browser that started it can work in it.")

        def once(retries: Retries) -> _T:
            with attempt(turn, retries) as active:
                return work(active)

        return with_retries(once)


def with_retries(once: Callable[[Retries], _T]) -> _T:
    """Call `once` again each time it has to give way, until its retries are used up."""
    retries = Retries(repeatable=True)
    while True:
        try:
            return once(retries)
        except _GaveWay as loss:
            if not retries.lost(loss.why):
                raise


@contextmanager
def exclusive(session_id: UUID) -> Iterator[Lease]:
    """Hold the session's lease, so that no request of it runs meanwhile in any process."""
    if current():
        raise BadRequest("This cannot be done from inside an operation.")
    connections = pool.get()
    with (
        connections.in_use(new_work=True),
        lease.take(session_id, connections.version_held(session_id), connections.watcher.name) as turn,
    ):
        yield turn


@contextmanager
def next_turn(session_id: UUID) -> Iterator[Lease]:
    """The lease for one more operation, if the session's limits leave room for one."""
    require_enabled()
    limits = config().limits
    with exclusive(session_id) as turn:
        if turn.operations >= limits.operations:
            raise OverLimit(f'A session may have {limits.operations:,} operations (LIMITS["operations"]). Finish it.')
        if turn.size >= limits.megabytes * 2**20:
            raise too_large()
        try:
            yield turn
        except _RebuildConflict as clash:
            lease.close_session(session_id, "conflicted", str(clash))
            raise Conflict(str(clash)) from clash


class _RebuildConflict(Conflict):
    """The session could not be rebuilt, which closes it. A Conflict that the operation's own code raises does not."""


@contextmanager
def entered(
    session_id: UUID, version: int, retries: Retries, setup_id: UUID | None, is_empty: bool = False
) -> Iterator[SessionDatabase]:
    """
    Yield a `SessionDatabase` that shows the session's data as of operation number `version`.

    This does not route queries to it: the caller does that with `within(database.active)`. If the block fails because
    the transaction was lost, this raises `_GaveWay`, so that `with_retries` runs it again. If the session cannot be
    rebuilt, it raises `_RebuildConflict`.
    """
    database, why = None, ""
    effects.gate.arm()
    try:
        with pool.get().in_use(), rebuild.transaction(session_id, version, retries, setup_id, is_empty) as held:
            draft = Draft(session_id, version + 1, datetime.now(timezone.utc), attempts=retries.attempt)
            draft.setup_id, draft.effects = setup_id, list(retries.sent)
            database = SessionDatabase(held, draft, retries.retries_nowait)
            try:
                database.require_routed()
                yield database
            except Exception:
                # Never retry an operation that has ended: it may be in the journal already, and would then run twice.
                why = "" if database.active.ended else held.lost
                retries.sent = _sent(draft)
                raise
            finally:
                database.end()
    except Exception as error:
        if why:
            raise _GaveWay(why) from error
        if database is None and isinstance(error, Conflict):
            raise _RebuildConflict(str(error)) from error
        raise


@contextmanager
def attempt(turn: Lease, retries: Retries) -> Iterator[Active]:
    """Journals the operation on the way out. One that we refuse is journalled as undone, and then raises."""
    is_empty = not (turn.changes or turn.setup_id)
    with entered(turn.session_id, turn.operations, retries, turn.setup_id, is_empty) as database:
        draft, held = database.active.draft, database.held
        draft.is_setup = turn.is_setup
        with within(database.active):
            try:
                yield database.active
                refusal = conclude(database, turn.changes)
            except (OverLimit, Unsupported, Busy) as error:
                # An operation that is over a limit would be so again, so it is not retried even if it also gave way.
                refusal = database.active.refusal if isinstance(database.active.refusal, OverLimit) else error
                if isinstance(refusal, Busy):
                    raise
                if not isinstance(refusal, OverLimit):
                    database.shared.check()
        database.end()
        if not refusal:
            transient = config().transient
            held.has_changes |= bool(draft.changes)
            # Production writes these rows all the time, so their locks are not kept between requests.
            held.release_after_request |= any(
                transient.covers(draft.tables[c.table], c) for c in draft.changes if transient
            )
        if refusal or not pool.get().worth_holding(held):
            held.release()  # now, so that no lock is held while the journal waits for the disk
        refusal = _journal(database, turn, refusal)
        if held.session_id:
            held.version = draft.number
    if refusal:
        raise refusal


def conclude(database: SessionDatabase, earlier_changes: int) -> CowscoreError | None:
    """
    After the view: wait for its threads, run its tasks, collect the changes, and apply the limits and policies.
    Returns a policy's rejection, if there is one.
    """
    active, draft = database.active, database.active.draft
    threads.wait(active, last_time=False)
    database.abandon_transactions()
    refused = active.refusal
    if isinstance(refused, OverLimit) or (refused and (draft.status_code or 0) >= 500):
        raise refused
    effects.drain(active)
    threads.wait(active, last_time=True)
    effects.conclude()
    database.abandon_transactions()
    database.collect()
    if earlier_changes + len(draft.changes) > config().limits.rows or isinstance(active.refusal, OverLimit):
        raise too_many_rows()

    judged = len(draft.changes)
    policies.judge(draft)
    database.collect()
    if len(draft.changes) > judged:
        raise Unsupported("A policy's rule wrote to the database. Rules may only read.")
    if draft.decision != "reject":
        return None
    reasons = (f"{ruling['rule']}: {ruling['reason']}" for ruling in draft.rulings if ruling["decision"] == "reject")
    return Rejected(draft.masker.text(f"A policy rejected this operation, and it was undone. {' '.join(reasons)}"))


def _journal(database: SessionDatabase, turn: Lease, refusal: CowscoreError | None) -> CowscoreError | None:
    draft = database.active.draft
    writer.learn_secrets(draft)
    draft.statements = database.statements.masked(draft.masker)
    if refusal:
        _mark_refused(draft, refusal)
    try:
        writer.append(turn, draft)
    except OverLimit as too_large:
        database.held.release()
        _mark_refused(draft, refusal := too_large)
        writer.append(turn, draft)
    return refusal


def _mark_refused(draft: Draft, refusal: CowscoreError) -> None:
    draft.status_code, draft.response_body = refusal.status, {"error": refusal.code, "detail": str(refusal)}
    draft.response_headers, draft.seal = {"X-Cowscore-Error": refusal.code}, None
    if isinstance(refusal, Rejected):  # the attempt stays on record
        for effect in (effect for effect in draft.effects if effect.state != effects.SENT):
            effect.state, effect.key, effect.payload = "undone", "", None
    else:
        draft.changes, draft.effects, draft.error = [], _sent(draft), str(refusal)


def _sent(draft: Draft) -> list[EffectDraft]:
    """What got out stays on record, whatever becomes of the attempt."""
    return [effect for effect in draft.effects if effect.state == effects.SENT]
