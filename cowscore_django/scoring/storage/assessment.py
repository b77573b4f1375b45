"""Score a session against a goal, and store nothing."""

from dataclasses import dataclass

from cowscore_django.errors import TaskError
from cowscore_django.models import Session, Snapshot
from cowscore_django.scoring.diagnosis.requests import failures
from cowscore_django.scoring.inputs.attempt import Attempt, Step
from cowscore_django.scoring.inputs.goal import Goal, Reference
from cowscore_django.scoring.result import Result, score
from cowscore_django.scoring.storage.attempts import attempt_of, masking, snapshot_of
from cowscore_django.scoring.storage.snapshots import rules_from, todays_settings


@dataclass(frozen=True)
class Assessment:
    result: Result
    reference: Reference | None  # the alternative that counted
    warnings: list[str]


def assess(session: Session, goal: Goal, snapshot: Snapshot | None = None) -> Assessment:
    """Raises TaskError if the goal has references, and none of them is fit to use."""
    snapshot = snapshot or snapshot_of(session)
    attempt = attempt_of(session, snapshot)
    usable: list[tuple[Reference, Attempt]] = []
    warnings = []
    for reference in sorted(goal.references, key=lambda reference: bool(reference.stale)):
        recorded = attempt if reference.session_id == str(session.pk) else _recorded(reference)
        lost = failures(recorded.steps)[1]
        if recorded is not attempt and (reference.flag or lost):
            why = reference.flag or f"its {_failure(lost[0])}, and was never made good."
            warnings.append(f"Reference {reference.session_id} was not used: {why}")
        else:
            usable.append((reference, recorded))
    if goal.references and not usable:
        raise TaskError(f"{' '.join(warnings)} Record the reference again.")

    recordings = [recorded for _, recorded in usable]
    rules = rules_from(snapshot.settings or todays_settings())
    result = score(attempt, recordings, goal, rules, masking([attempt, *recordings]))
    if result.reference is None:
        return Assessment(result, None, warnings)
    winner, recorded = usable[result.reference]
    if failed := failures(recorded.steps)[0]:
        others = f", and {len(failed) - 1} more failed" if len(failed) > 1 else ""
        warnings.append(f"The reference is flagged: its {_failure(failed[0])}{others}.")
    if winner.stale:
        warnings.append(f"The reference is stale: {winner.stale}")
    return Assessment(result, winner, warnings)


def _recorded(reference: Reference) -> Attempt:
    session = Session.objects.filter(pk=reference.session_id).first()
    if session is None:  # leaving it out could change the verdict
        raise TaskError(f"Reference {reference.session_id}, which this session is scored against, has been deleted.")
    return attempt_of(session, snapshot_of(session))


def _failure(step: Step) -> str:
    return f"operation {step.number} ({step}) answered {step.status}"
