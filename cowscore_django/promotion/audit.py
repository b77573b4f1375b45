"""Copy what agents did and attempted from the journal to the audit, and add what people decided."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import F, Q, QuerySet
from django.db.models.functions import Now
from django.utils.text import Truncator

from cowscore_django.errors import BadRequest
from cowscore_django.models import AuditEntry, Effect, Operation, Review, Session
from cowscore_django.promotion.wording.documents import named_document
from cowscore_django.promotion.wording.lines import NetEffect
from cowscore_django.promotion.wording.names import RowNames
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.redaction import Masker
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import identity

Event = AuditEntry.Event

LONGEST_COMMENT = 2000
_LONGEST_PROMPT = 2000


@dataclass(frozen=True)
class Decider:
    """Who decided, and why. No name means that no person did."""

    name: str = ""
    key: str = ""
    comment: str = ""

    @classmethod
    def of(cls, by: object, comment: str) -> "Decider":
        if len(comment) > LONGEST_COMMENT:
            raise BadRequest(f"The comment has {len(comment)} characters; the limit is {LONGEST_COMMENT}.")
        name, key = "", ""
        if isinstance(by, str):
            name = by
        elif getattr(by, "is_authenticated", False):
            user: Any = by
            name, key = str(user.get_username() or user.pk), str(user.pk)
        elif by is not None and not hasattr(by, "is_authenticated"):
            raise BadRequest(f"`by` takes a user or a name, not {type(by).__name__}.")
        return cls(Masker().text(name.strip()), key, Masker().text(comment.strip()))


def catch_up(session: Session | None = None) -> None:
    """Bring the audit and the review queue up to date with the journal, of one session or of all."""
    for session_id in behind(Session.objects.filter(pk=session.pk) if session else Session.objects.all()):
        read(session_id)


def behind(sessions: QuerySet[Session], most: int | None = None) -> list[UUID]:
    """Those that have operations which the audit has not seen, newest first."""
    unread = sessions.filter(Q(review=None, operation_count__gt=0) | Q(review__audited__lt=F("operation_count")))
    unread = unread.exclude(role=Session.Role.SETUP)
    # By an expression, or PostgreSQL would walk the whole index row by row in the hope of an early match.
    return list(unread.order_by(Now() - F("created_at")).values_list("pk", flat=True)[:most])


def read(session_id: UUID) -> None:
    with transaction.atomic():
        Review.objects.bulk_create([Review(session_id=session_id)], ignore_conflicts=True)
        seen = Review.objects.select_for_update().get(pk=session_id).audited
        if not (fresh := Session.objects.filter(pk=session_id).first()):  # pruned meanwhile
            transaction.set_rollback(True)
            return
        work = Work(fresh)
        new = [s for s in work.steps.values() if s.number > seen and (s.substantial or s.operation.decision)]
        # A session that is open, or has expired, has noted no names.
        names = _names(work, work.steps.values(), live=fresh.status in ("open", "expired"))
        AuditEntry.objects.bulk_create(
            _entry(work, step, Event.ATTEMPTED if step.rejected else Event.DID, Decider(), names) for step in new
        )
        digest(work)


def digest(work: Work) -> None:
    """Store the counts and the summary that the review queue shows. Its last check no longer holds."""
    decisions = [step.operation.decision for step in work.steps.values() if step.operation.promoted_at is None]
    Review.objects.filter(pk=work.session.pk).update(
        audited=work.session.operation_count,
        waiting=len(work.waiting),
        to_confirm=decisions.count(Operation.Decision.CONFIRM),
        flagged=decisions.count(Operation.Decision.FLAG),
        rejected=decisions.count(Operation.Decision.REJECT),
        summary=work.in_words(work.waiting),
        headline=NetEffect(work, work.waiting, _names(work, work.waiting)).headline() if work.waiting else "",
        checked_at=None,
        conflicts=None,
        finding=None,
    )


def promotion_entries(work: Work, steps: Iterable[WorkStep], decider: Decider) -> list[AuditEntry]:
    """One for each operation that writes anything, be it only bookkeeping."""
    steps = [step for step in steps if step.substantial or any(c.before or c.after for c in step.changes)]
    names = _names(work, steps)
    for step in steps:
        for change in _inserted_differently(work, step):
            names.forget(work.tables[change.table], change.key)
    entries = [_entry(work, step, Event.PROMOTED, decider, names) for step in steps]
    return entries or [_about(work.session, Event.PROMOTED, decider)]


def record(session: Session, event: Event, decider: Decider, summary: str, headline: str | None = None) -> None:
    """Record an event of the whole session, with its operations' models and rulings, so that filters find it."""
    entry = _about(session, event, decider)
    entry.summary, entry.headline = Masker().text(summary), headline
    earlier = AuditEntry.objects.filter(session_id=session.pk, event=Event.DID).values_list("labels", "rulings")
    entry.labels = sorted({label for labels, _ in earlier for label in labels})
    entry.rulings = list({ruling["rule"]: ruling for _, rulings in earlier for ruling in rulings}.values())
    AuditEntry.objects.bulk_create([entry])


def record_giving_up(effect: Effect, decider: Decider) -> None:
    """Record that a promoted effect will not be sent after all."""
    entry = _about(effect.session, Event.DISCARDED, decider)
    entry.number, entry.request = effect.operation.number, str(effect.operation)
    entry.summary, entry.effects = f"gave up sending {effect}", [_effect(effect) | {"state": "dropped"}]
    AuditEntry.objects.bulk_create([entry])


def _inserted_differently(work: Work, step: WorkStep) -> Iterator[RowChange]:
    """The new rows to which a re-run gave other values than the session did. WEB-21 may now be WEB-22."""
    recorded = {identity(c.table, c.key): c.after for c in work.steps[step.number].changes if c.action == "insert"}
    for change in step.changes:
        if change.action == "insert" and (then := recorded.get(identity(change.table, change.key))):
            column = work.tables[change.table].column
            if any(then.get(name) != text and column(name).kind != "datetime" for name, text in change.after.items()):
                yield change


def _names(work: Work, steps: Iterable[WorkStep], live: bool = False) -> RowNames:
    """Not `live` by default, because a promotion may be holding its locks."""
    return RowNames(work.session, work.tables, (change for step in steps for change in step.changes), live)


def _about(session: Session, event: Event, decider: Decider) -> AuditEntry:
    return AuditEntry(
        event=event,
        session_id=session.pk,
        agent=session.agent,
        task=session.frozen_task.get("slug") or (session.task.slug if session.task else ""),
        reviewer=decider.name,
        reviewer_key=decider.key,
        comment=decider.comment,
        effects=[],
        asked=Truncator(session.asked or "").chars(_LONGEST_PROMPT),
        requested_by=session.requested_by,
    )


def _entry(work: Work, step: WorkStep, event: Event, decider: Decider, names: RowNames) -> AuditEntry:
    operation, changes = step.operation, [change for change in step.changes if change.before or change.after]
    entry = _about(work.session, event, decider)
    entry.number, entry.request, entry.rulings = step.number, str(operation), operation.rulings
    entry.actor = operation.actor_name or operation.actor
    entry.summary = work.in_words([step]) or ", ".join(sorted({effect.kind for effect in step.effects}))
    entry.headline = NetEffect(work, [step], names).headline()
    entry.labels = sorted({work.tables[change.table].label for change in changes})
    if event != Event.PROMOTED:
        entry.at, entry.asked = operation.started_at, None
    if event == Event.PROMOTED or operation.decision:
        changes.sort(key=lambda change: not work.counts(change))
        entry.changes = [named_document(work.tables[change.table], change, names) for change in changes]
        entry.effects = [_effect(effect) for effect in step.effects if effect.state != "private"]
    return entry


def _effect(effect: Effect) -> dict[str, Any]:
    return {name: getattr(effect, name) for name in ("kind", "state", "summary", "detail")}
