"""What both ways of promoting share: choosing operations, describing them, and marking them as promoted."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from cowscore_django import effects
from cowscore_django.errors import BadRequest, NotOpen, UnknownSession
from cowscore_django.models import Effect, Operation, Release, Session
from cowscore_django.promotion import audit
from cowscore_django.promotion.dependencies import dependencies, lacking
from cowscore_django.promotion.plan import Plan
from cowscore_django.promotion.results import Clash, Promotion, Refused, as_document, numbered
from cowscore_django.promotion.right_of_way import GiveWay
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.reruns import seals

Status = Session.Status
UNDECIDED = (Status.FINISHED, Status.SCORED, Status.ERRORED, Status.CONFLICTED, Status.EXPIRED)
_ABOUT_SETUP = "The task's set-up is never promoted. To promotion, the rows that it planted do not exist."


@dataclass(frozen=True)
class Order:
    """What the caller asks for."""

    numbers: list[int] | None  # None: all that are left
    dry_run: bool
    decider: audit.Decider
    accept: str = ""


def require_undecided(session: Session) -> None:
    if session.status == Status.OPEN:
        raise NotOpen(f"Session {session.pk} is still open. Finish it first.")
    if session.status not in UNDECIDED:
        raise NotOpen(f"Session {session.pk} is already {session.status}.")


def choose(work: Work, order: Order) -> tuple[list[WorkStep], Promotion]:
    """The chosen steps, and what they did in the session. This needs only the journal, so it takes no lock."""
    work.refresh()
    require_undecided(session := _reloaded(work, Session.objects.all()))
    steps = work.choose(order.numbers)
    require_confirmed(steps, order)
    promotion = describe(Plan(work, steps), steps, order.dry_run, session.status)
    if order.numbers is not None:
        promotion.missing = lacking(dependencies(work, max(order.numbers)), promotion.operations)
    if promotion.missing:
        raise Refused(promotion)
    return steps, promotion


def require_confirmed(steps: Sequence[WorkStep], order: Order) -> None:
    unconfirmed = [step.number for step in steps if step.operation.decision == Operation.Decision.CONFIRM]
    if unconfirmed and not (order.decider.name or order.dry_run):
        raise BadRequest(f"A policy leaves {numbered(unconfirmed)} to a person. Say who confirms, with `by`.")


def take_turn(work: Work, lock: bool) -> None:
    """First in the transaction. The lock on the session's row makes a double click, or two reviewers, take turns."""
    sessions = Session.objects.all()
    with transaction.atomic(savepoint=False):
        require_undecided(_reloaded(work, sessions.select_for_update(no_key=True) if lock else sessions))
    if work.refresh():
        raise GiveWay("Someone else was promoting the same session.")


def _reloaded(work: Work, sessions: QuerySet[Session]) -> Session:
    if session := sessions.filter(pk=work.session.pk).only("status").first():
        return session
    raise UnknownSession(f"Session {work.session.pk} has just been deleted.")


def obstacles(steps: Sequence[WorkStep]) -> Iterator[Clash]:
    for step in steps:
        for effect in step.effects:
            if effect.state == effects.HELD and (why := effects.obstacle(effect)):
                yield Clash("effect", why, operations=(step.number,))


def _warnings(steps: Sequence[WorkStep]) -> Iterator[str]:
    for step in steps:
        blocked = [effect.summary for effect in step.effects if effect.state == "blocked"]
        if blocked and step.changes:
            yield (
                f"Operation {step.number} was blocked from this: {blocked[0]}. That is never sent, and the rows that "
                "it wrote may record a failure that only happened in the session."
            )
        if sent := [e.summary for e in step.effects if e.state == effects.SENT and "remedy" in e.detail]:
            yield f"Operation {step.number} has already done this for real: {sent[0]}."


def describe(plan: Plan, steps: Sequence[WorkStep], dry_run: bool, status: str) -> Promotion:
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
        warnings=[*[_ABOUT_SETUP] * bool(work.session.setup_id), *_warnings(steps)],
        remaining=sorted({step.number for step in work.waiting}.difference(numbers)),
    )


def mark_promoted(work: Work, numbers: Sequence[int], promotion: Promotion) -> None:
    """In the promotion's transaction. It lists the operations' held effects in the outbox."""
    session = work.session
    operations = Operation.objects.filter(session=session, number__in={*numbers, *promotion.operations})
    operations.filter(promoted_at=None).update(promoted_at=timezone.now())
    held = Effect.objects.filter(operation__in=operations, state=effects.HELD)
    waiting = held.exclude(pk__in=Release.objects.filter(session=session).values("effect"))
    ordered = waiting.order_by("operation__number", "position").values_list("pk", flat=True)
    Release.objects.bulk_create(Release(session_id=session.pk, effect_id=pk) for pk in ordered)
    work.refresh()
    audit.digest(work)
    if not promotion.remaining:
        Session.objects.filter(pk=session.pk).update(status=Status.PROMOTED)
        if session.role != Session.Role.REFERENCE:
            seals.forget([session.pk])
