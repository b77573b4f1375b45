"""Score a session against a goal, and store nothing."""

from dataclasses import dataclass

from cowscore_django.errors import TaskError
from cowscore_django.models import Session, Snapshot
from cowscore_django.protocols.failures import failures
from cowscore_django.rows.selectors import Selectors
from cowscore_django.scoring.inputs.attempt import Attempt
from cowscore_django.scoring.inputs.goal import Goal, PinnedReference
from cowscore_django.scoring.result import ScoreResult, score
from cowscore_django.scoring.storage.attempts import attempt_of, masking, snapshot_of
from cowscore_django.scoring.storage.bookkeeping import pointer_to_learn, worked_on
from cowscore_django.scoring.storage.snapshots import rules_from, todays_settings


@dataclass(frozen=True)
class Assessment:
    result: ScoreResult
    reference: PinnedReference | None  # the alternative that counted
    warnings: list[str]


def assess(session: Session, goal: Goal, snapshot: Snapshot | None = None) -> Assessment:
    """Raises TaskError if the goal has references, and none of them is fit to use."""
    snapshot = snapshot or snapshot_of(session)
    attempt = attempt_of(session, snapshot)
    usable: list[tuple[PinnedReference, Attempt]] = []
    warnings = []
    for reference in sorted(goal.references, key=lambda reference: bool(reference.stale)):
        recorded = attempt if reference.session_id == str(session.pk) else _recorded(reference)
        lost = [failure for failure in failures(recorded.exchanges) if failure.lost_write]
        if recorded is not attempt and (reference.flag or lost):
            why = reference.flag or f"its operation {lost[0]}, and was never made good."
            warnings.append(f"Reference {reference.session_id} was not used: {why}")
        else:
            usable.append((reference, recorded))
    if goal.references and not usable:
        raise TaskError(f"{' '.join(warnings)} Record the reference again.")

    recordings = [recorded for _, recorded in usable]
    kept = snapshot.settings or todays_settings()
    rules = rules_from(kept, worked_on(Selectors(kept.get("PACKAGE_RECORDS", ())), goal, [attempt, *recordings]))
    result = score(attempt, recordings, goal, rules, masking([attempt, *recordings]))
    if "PACKAGE_RECORDS" in kept:  # a session from an earlier release keeps its feedback word for word
        warnings += pointer_to_learn(result.comparison)
    if result.reference is None:
        return Assessment(result, None, warnings)
    winner, recorded = usable[result.reference]
    if failed := failures(recorded.exchanges):
        others = f", and {len(failed) - 1} more failed" if len(failed) > 1 else ""
        warnings.append(f"The reference is flagged: its operation {failed[0]}{others}.")
    if winner.stale:
        warnings.append(f"The reference is stale: {winner.stale}")
    return Assessment(result, winner, warnings)


def _recorded(reference: PinnedReference) -> Attempt:
    session = Session.objects.filter(pk=reference.session_id).first()
    if session is None:  # leaving it out could change the verdict
        raise TaskError(f"Reference {reference.session_id}, which this session is scored against, has been deleted.")
    return attempt_of(session, snapshot_of(session))
