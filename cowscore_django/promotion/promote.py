"""One promotion, from the choice of operations to the release of their effects."""

from collections.abc import Iterable
from functools import partial
from uuid import UUID

from django.db import transaction

from cowscore_django import context
from cowscore_django.conf import config
from cowscore_django.errors import BadRequest, Busy, NotOpen, OffLimits
from cowscore_django.models import AuditEntry, Operation, Session
from cowscore_django.promotion import audit, by_rows, remote, steps
from cowscore_django.promotion.by_rerun import Rerunner
from cowscore_django.promotion.outbox import release_pending
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Promotion, Refused, refuse
from cowscore_django.promotion.right_of_way import giving_way, with_retries
from cowscore_django.promotion.steps import UNDECIDED, Order
from cowscore_django.promotion.work import Work
from cowscore_django.reruns.script import CannotRerun
from cowscore_django.sessions import get_session
from cowscore_django.signals import session_promoted
from cowscore_django.transport.remote import is_needed as needs_session_server

__all__ = ["UNDECIDED", "RerunBusy", "experiment", "promote_session", "rerun_here"]


class RerunBusy(Busy):
    """A re-run kept giving way, where copying the rows might get through."""


def promote_session(
    session: Session | UUID | str,
    operations: Iterable[int] | None = None,
    dry_run: bool = False,
    by: object = None,
    *,
    comment: str = "",
    force: bool = False,
    rows: bool = False,
    accept: str = "",
) -> Promotion:
    """
    Apply the operations with these numbers, or all that are left, to the real data: all of them or none.

    `by` is the user, or the name, of the person who decided; without one, an operation that needs confirming is
    refused. A reference or a trial takes `force`. A dry run raises what the real one would, and changes nothing.

    With RERUN the requests are run again, unless `rows` asks for the recorded rows to be copied. If they now do
    something else, the refusal has a digest, and `accept` promotes exactly that outcome.
    """
    if context.current() is not None:
        raise OffLimits("Nothing can be promoted from inside a session.")
    if not isinstance(accept := accept or "", str) or len(accept) > 100:
        raise BadRequest("`accept` takes the digest of a refused promotion.")
    order = Order(_numbers(operations), dry_run, audit.Decider.of(by, comment), accept.strip())
    found = get_session(session)
    left_over = None if dry_run else release_pending(found)
    if found.status == Session.Status.PROMOTED and left_over and (left_over.released or left_over.errors):
        released = f"Released {left_over.released} of its effects that were still waiting."
        raise NotOpen(" ".join([f"Session {found.pk} is already promoted.", released, *left_over.errors]))
    steps.require_undecided(found)
    if (kind := experiment(found)) and not force:
        raise BadRequest(f"Session {found.pk} is {kind}, not work for the real data. To promote it anyway, force it.")
    if not dry_run:
        audit.catch_up(found)
    try:
        try:
            promotion = _rerun(found, order, rows)
        except CannotRerun as why:
            if order.accept:
                raise BadRequest(f"Only a re-run's outcome can be accepted, and there is none: {why}.") from why
            promotion = with_retries(partial(_copy_rows, Work(found), order, str(why)))
    except Refused as refusal:
        if not dry_run:
            audit.record(found, AuditEntry.Event.REFUSED, order.decider, str(refusal))
        raise
    if not dry_run:
        announce = partial(_announce, promotion, by)
        # With autocommit off, Django takes such a callback only inside `atomic`.
        with transaction.atomic(savepoint=False):
            transaction.on_commit(announce)
    return promotion


def experiment(session: Session) -> str:
    """Names a reference or a trial, whose work is not meant for the real data. Empty for other sessions."""
    if session.role == Session.Role.REFERENCE:
        return "a reference"
    if session.is_evaluation:
        return "an evaluation"
    return "a trial of a run" if Session.objects.filter(pk=session.pk, trial__isnull=False).exists() else ""


def _numbers(operations: Iterable[int] | None) -> list[int] | None:
    if operations is None:
        return None
    given = list(operations) if isinstance(operations, Iterable) else []
    numbers = [item.number if isinstance(item, Operation) else item for item in given]
    if not numbers or any(type(number) is not int for number in numbers):
        raise BadRequest("`operations` takes a list of one or more operation numbers, or None for all of them.")
    return numbers


def _rerun(session: Session, order: Order, rows: bool) -> Promotion:
    if rows or not config().rerun:
        raise CannotRerun("that was asked for" if rows else 'COWSCORE["RERUN"] is off')
    if not config().enabled:
        raise CannotRerun("sessions are switched off")
    if not transaction.get_autocommit():
        raise CannotRerun("the promotion is part of the caller's own transaction")
    try:
        return (remote.call if needs_session_server() else rerun_here)(session.pk, order)
    except Busy as error:
        raise RerunBusy(f"{error} Copying its rows (--rows) holds locks for less time.") from error


def rerun_here(session_id: UUID, order: Order) -> Promotion:
    """Up to the commit. The effects then wait in the outbox."""
    return with_retries(Rerunner(Work(get_session(session_id)), order).attempt)


def _copy_rows(work: Work, order: Order, why: str) -> Promotion:
    """One try at the transaction. Whatever needs only the journal is done first, to hold locks only briefly."""
    chosen, promotion = steps.choose(work, order)
    promotion.warnings.append(f"The recorded rows are copied, so rules in the app's code are not checked again: {why}.")
    plan, obstacles = Plan(work, chosen), list(steps.obstacles(chosen))
    entries = [] if order.dry_run else audit.promotion_entries(work, chosen, order.decider)
    with giving_way():
        steps.take_turn(work, lock=not order.dry_run)
        if not order.dry_run:
            AuditEntry.objects.bulk_create(entries)
            steps.mark_promoted(work, promotion.operations, promotion)
        unique = by_rows.write(plan, promotion, obstacles)
        if order.dry_run:
            transaction.set_rollback(True)
        else:
            unique.lock_tables()  # last, because it blocks even readers
            refuse(promotion, unique.conflicts())
    return promotion


def _announce(promotion: Promotion, by: object) -> None:
    session = Session.objects.get(pk=promotion.session)
    promotion.status = session.status
    promotion.unreleased = release_pending(session).errors
    session_promoted.send_robust(sender=Session, session=session, operations=list(promotion.operations), by=by)
