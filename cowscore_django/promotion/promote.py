"""One promotion, from the choice of operations to the release of their effects."""

from collections.abc import Iterable, Iterator
from functools import partial
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from cowscore_django import context, effects
from cowscore_django.errors import BadRequest, NotOpen, OffLimits
from cowscore_django.models import AuditEntry, Operation, Release, Session
from cowscore_django.promotion import audit, by_rows
from cowscore_django.promotion.dependencies import dependencies, lacking
from cowscore_django.promotion.outbox import release_pending
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash, Promotion, Refused, as_document, numbered, refuse
from cowscore_django.promotion.right_of_way import GiveWay, giving_way, with_retries
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.sessions import get_session
from cowscore_django.signals import session_promoted

Status = Session.Status
UNDECIDED = (Status.FINISHED, Status.SCORED, Status.ERRORED, Status.CONFLICTED, Status.EXPIRED)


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
    """
    if context.current() is not None:
        raise OffLimits("Nothing can be promoted from inside a session.")
    numbers, decider = _numbers(operations), audit.Decider.of(by, comment)
    found = get_session(session)
    left_over = None if dry_run else release_pending(found)
    if found.status == Status.PROMOTED and left_over and (left_over.released or left_over.errors):
        released = f"Released {left_over.released} of its effects that were still waiting."
        raise NotOpen(" ".join([f"Session {found.pk} is already promoted.", released, *left_over.errors]))
    _require_undecided(found)
    if (kind := experiment(found)) and not force:
        raise BadRequest(f"Session {found.pk} is {kind}, not work for the real data. To promote it anyway, force it.")
    if not dry_run:
        audit.catch_up(found)
    try:
        return with_retries(partial(_attempt, Work(found), numbers, dry_run, decider, by))
    except Refused as refusal:
        if not dry_run:
            audit.record(found, AuditEntry.Event.REFUSED, decider, str(refusal))
        raise


def experiment(session: Session) -> str:
    """Names a reference or a trial, whose work is not meant for the real data. Empty for other sessions."""
    if session.role == Session.Role.REFERENCE:
        return "a reference"
    return "a trial of a run" if Session.objects.filter(pk=session.pk, trial__isnull=False).exists() else ""


def _numbers(operations: Iterable[int] | None) -> list[int] | None:
    if operations is None:
        return None
    given = list(operations) if isinstance(operations, Iterable) else []
    numbers = [item.number if isinstance(item, Operation) else item for item in given]
    if not numbers or any(type(number) is not int for number in numbers):
        raise BadRequest("`operations` takes a list of one or more operation numbers, or None for all of them.")
    return numbers


def _require_undecided(session: Session) -> None:
    if session.status == Status.OPEN:
        raise NotOpen(f"Session {session.pk} is still open. Finish it first.")
    if session.status not in UNDECIDED:
        raise NotOpen(f"Session {session.pk} is already {session.status}.")


def _attempt(work: Work, numbers: list[int] | None, dry_run: bool, decider: audit.Decider, by: object) -> Promotion:
    """One try at the transaction. Whatever needs only the journal is done first, to hold locks only briefly."""
    sessions = Session.objects.only("status")
    work.refresh()
    _require_undecided(session := sessions.get(pk=work.session.pk))
    steps = work.choose(numbers)
    unconfirmed = [step.number for step in steps if step.operation.decision == Operation.Decision.CONFIRM]
    if unconfirmed and not (decider.name or dry_run):
        raise BadRequest(f"A policy leaves {numbered(unconfirmed)} to a person. Say who confirms, with `by`.")

    plan = Plan(work, steps)
    promotion = _describe(plan, steps, dry_run, session.status)
    if numbers is not None:
        promotion.missing = lacking(dependencies(work), promotion.operations)
    if promotion.missing:
        raise Refused(promotion)
    obstacles = list(_obstacles(steps))
    entries = [] if dry_run else audit.promotion_entries(work, steps, decider)

    with giving_way():
        # This row lock is what makes a double click, or two reviewers, take turns.
        _require_undecided((sessions if dry_run else sessions.select_for_update(no_key=True)).get(pk=session.pk))
        if work.refresh():
            raise GiveWay("Someone else was promoting the same session.")
        if not dry_run:
            AuditEntry.objects.bulk_create(entries)
            _mark_promoted(work, steps, promotion)
        unique = by_rows.write(plan, promotion, obstacles)
        if dry_run:
            transaction.set_rollback(True)
        else:
            unique.lock_tables()  # last, because it blocks even readers
            refuse(promotion, unique.conflicts())
            transaction.on_commit(partial(_announce, promotion, by))
    return promotion


def _obstacles(steps: list[WorkStep]) -> Iterator[Clash]:
    for step in steps:
        for effect in step.effects:
            if effect.state == effects.HELD and (why := effects.obstacle(effect)):
                yield Clash("effect", why, operations=(step.number,))


def _warnings(steps: list[WorkStep]) -> Iterator[str]:
    for step in steps:
        blocked = [effect.summary for effect in step.effects if effect.state == "blocked"]
        if blocked and step.changes:
            yield (
                f"Operation {step.number} was blocked from this: {blocked[0]}. That is never sent, and the rows that "
                "it wrote may record a failure that only happened in the session."
            )
        if sent := [e.summary for e in step.effects if e.state == effects.SENT and "remedy" in e.detail]:
            yield f"Operation {step.number} has already done this for real: {sent[0]}."


def _describe(plan: Plan, steps: list[WorkStep], dry_run: bool, status: str) -> Promotion:
    work, numbers = plan.work, [step.number for step in steps]
    return Promotion(
        work.session.pk,
        numbers,
        dry_run,
        status,
        summary=work.in_words(steps),
        changes=[as_document(plan.tables[row.table], row) for row in plan.rows],
        effects=[
            {"operation": step.number, "kind": e.kind, "summary": e.summary, "release": e.state == effects.HELD}
            for step in steps
            for e in step.effects
        ],
        warnings=list(_warnings(steps)),
        remaining=sorted({step.number for step in work.waiting}.difference(numbers)),
    )


def _mark_promoted(work: Work, steps: list[WorkStep], promotion: Promotion) -> None:
    session = work.session
    Operation.objects.filter(session=session, number__in=promotion.operations).update(promoted_at=timezone.now())
    Release.objects.bulk_create(
        Release(session_id=session.pk, effect_id=effect.pk)
        for step in steps
        for effect in step.effects
        if effect.state == effects.HELD
    )
    work.refresh()
    audit.digest(work)
    if not promotion.remaining:
        Session.objects.filter(pk=session.pk).update(status=Status.PROMOTED)


def _announce(promotion: Promotion, by: object) -> None:
    session = Session.objects.get(pk=promotion.session)
    promotion.status = session.status
    promotion.unreleased = release_pending(session).errors
    session_promoted.send_robust(sender=Session, session=session, operations=list(promotion.operations), by=by)
