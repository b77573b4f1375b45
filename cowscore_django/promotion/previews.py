"""Check waiting sessions against today's data with a dry run, and store the result for the review queue."""

import logging
import time
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from django.utils import timezone

from cowscore_django.errors import Busy, CowscoreError
from cowscore_django.models import Review, Session
from cowscore_django.promotion.promote import promote_session
from cowscore_django.promotion.results import Promotion, Refused
from cowscore_django.promotion.right_of_way import patience
from cowscore_django.promotion.wording.conflicts import ConflictWords
from cowscore_django.promotion.wording.lines import NetEffect
from cowscore_django.promotion.wording.names import RowNames
from cowscore_django.promotion.work import Work

logger = logging.getLogger("cowscore")

FRESH_FOR = timedelta(minutes=2)
MOST_CHECKS = 10  # for one load of the queue
_SECONDS = 1.5  # after which that load starts no other check
_PATIENCE = 0.5  # seconds that a check which nobody asked for tries to get its locks
_MOST_OPERATIONS, _MOST_CHANGES = 100, 2000  # a larger session is checked only on its own page


@dataclass(frozen=True)
class Preview:
    """A promotion, with its conflicts if it has any, or else why none could be tried."""

    promotion: Promotion | None = None
    problem: str = ""


def glance(session: Session, numbers: list[int] | None = None) -> Preview:
    """A dry run that gives up soon on busy rows, and never raises. Call it outside `atomic`, or nothing is re-run."""
    try:
        with patience(_PATIENCE):
            return Preview(promote_session(session, numbers, dry_run=True, force=True))
    except Refused as refusal:
        return Preview(refusal.promotion)
    except Busy:
        return Preview(problem="Others were using its rows.")
    except CowscoreError as error:
        return Preview(problem=str(error).removeprefix("Nothing was promoted. "))
    except Exception as error:
        logger.exception("Could not check session %s", session.pk)
        return Preview(problem=f"The check raised {type(error).__name__}; the server's log has the rest.")


def remember(work: Work, names: RowNames, preview: Preview) -> None:
    """Store a preview of all that waits, unless some of that has been promoted since `work` was read."""
    conflicts = preview.promotion.conflicts if preview.promotion else None
    Review.objects.filter(pk=work.session.pk, waiting=len(work.waiting)).update(
        headline=NetEffect(work, work.waiting, names).headline(),
        checked_at=timezone.now(),
        conflicts=None if conflicts is None else len(conflicts),
        finding=ConflictWords(work, names).sentence(conflicts[0]) if conflicts else preview.problem,
    )


def too_large(session: Session) -> bool:
    return session.operation_count > _MOST_OPERATIONS or session.change_count > _MOST_CHANGES


def check_some(reviews: Iterable[Review]) -> None:
    """Bring as many of these up to date as the budget allows: the unchecked first, then the longest ago."""
    deadline, stale = time.monotonic() + _SECONDS, timezone.now() - FRESH_FOR
    due = [r for r in reviews if (r.checked_at or stale) <= stale and not too_large(r.session)]
    due.sort(key=lambda review: review.checked_at.timestamp() if review.checked_at else 0)
    for review in due[:MOST_CHECKS]:
        if time.monotonic() > deadline:
            break
        if session := Session.objects.filter(pk=review.pk).first():
            work = Work(session)
            remember(work, RowNames(session, work.tables, work.changes, live=True), glance(session))
            found = Review.objects.filter(pk=review.pk).values("headline", "checked_at", "conflicts", "finding")
            vars(review).update(found.first() or {})
