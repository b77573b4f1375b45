"""Copy what agents did and attempted from the journal to the audit, and add what people decided."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.db.models import F, Q

from cowscore_django.errors import BadRequest
from cowscore_django.models import AuditEntry, Operation, Review, Session
from cowscore_django.promotion.results import as_document
from cowscore_django.promotion.work import Work, WorkStep
from cowscore_django.redaction import Masker

Event = AuditEntry.Event

LONGEST_COMMENT = 2000
_MOST_CHANGES = 20
_LONGEST_VALUE = 200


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
    behind = Session.objects.filter(Q(review=None, operation_count__gt=0) | Q(review__audited__lt=F("operation_count")))
    for pk in (behind.filter(pk=session.pk) if session else behind).values_list("pk", flat=True):
        with transaction.atomic():
            Review.objects.bulk_create([Review(session_id=pk)], ignore_conflicts=True)
            seen = Review.objects.select_for_update().get(pk=pk).audited
            if not (fresh := Session.objects.filter(pk=pk).first()):  # pruned meanwhile
                transaction.set_rollback(True)
                continue
            work = Work(fresh)
            new = [s for s in work.steps.values() if s.number > seen and (s.substantial or s.operation.decision)]
            AuditEntry.objects.bulk_create(
                _entry(work, step, Event.ATTEMPTED if step.rejected else Event.DID, Decider()) for step in new
            )
            digest(work)


def digest(work: Work) -> None:
    """Store the counts and the summary that the review queue shows."""
    decisions = [step.operation.decision for step in work.steps.values() if step.operation.promoted_at is None]
    Review.objects.filter(pk=work.session.pk).update(
        audited=work.session.operation_count,
        waiting=len(work.waiting),
        to_confirm=decisions.count(Operation.Decision.CONFIRM),
        flagged=decisions.count(Operation.Decision.FLAG),
        rejected=decisions.count(Operation.Decision.REJECT),
        summary=work.in_words(work.waiting),
    )


def promotion_entries(work: Work, steps: Iterable[WorkStep], decider: Decider) -> list[AuditEntry]:
    entries = [_entry(work, step, Event.PROMOTED, decider) for step in steps if step.substantial]
    return entries or [_about(work.session, Event.PROMOTED, decider)]


def record(session: Session, event: Event, decider: Decider, summary: str) -> None:
    """Record an event of the whole session, with its operations' models and rulings, so that filters find it."""
    entry = _about(session, event, decider)
    entry.summary = Masker().text(summary)
    earlier = AuditEntry.objects.filter(session_id=session.pk, event=Event.DID).values_list("labels", "rulings")
    entry.labels = sorted({label for labels, _ in earlier for label in labels})
    entry.rulings = list({ruling["rule"]: ruling for _, rulings in earlier for ruling in rulings}.values())
    AuditEntry.objects.bulk_create([entry])


def _about(session: Session, event: Event, decider: Decider) -> AuditEntry:
    return AuditEntry(
        event=event,
        session_id=session.pk,
        agent=session.agent,
        task=session.frozen_task.get("slug") or (session.task.slug if session.task else ""),
        reviewer=decider.name,
        reviewer_key=decider.key,
        comment=decider.comment,
    )


def _entry(work: Work, step: WorkStep, event: Event, decider: Decider) -> AuditEntry:
    operation, changes = step.operation, [change for change in step.changes if change.before or change.after]
    entry = _about(work.session, event, decider)
    entry.number, entry.request, entry.rulings = step.number, str(operation), operation.rulings
    entry.actor = operation.actor_name or operation.actor
    entry.summary = work.in_words([step]) or ", ".join(sorted({effect.kind for effect in step.effects}))
    entry.labels = sorted({work.tables[change.table].label for change in changes})
    if event != Event.PROMOTED:
        entry.at = operation.started_at
    if event == Event.PROMOTED or operation.decision:
        first = sorted(changes, key=lambda change: not work.counts(change))[:_MOST_CHANGES]
        entry.changes = [_shortened(as_document(work.tables[change.table], change)) for change in first]
    return entry


def _shortened(document: dict[str, Any]) -> dict[str, Any]:
    for part in ("before", "after"):
        document[part] = {
            name: value if len(text := str(value)) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"
            for name, value in document[part].items()
        }
    return document
