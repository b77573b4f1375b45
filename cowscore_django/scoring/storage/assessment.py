"""Score a session against a goal, and store nothing."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from cowscore_django.errors import TaskError, Undecidable
from cowscore_django.models import Session, Snapshot
from cowscore_django.protocols.failures import failures
from cowscore_django.rows.selectors import Selectors
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.attempt import Attempt
from cowscore_django.scoring.inputs.goal import Goal, PinnedReference
from cowscore_django.scoring.inputs.names import key_text
from cowscore_django.scoring.inputs.rules import Rules
from cowscore_django.scoring.result import ScoreResult, score
from cowscore_django.scoring.storage import evidence
from cowscore_django.scoring.storage.attempts import attempt_of, masking, snapshot_of
from cowscore_django.scoring.storage.bookkeeping import pointer_to_learn, worked_on
from cowscore_django.scoring.storage.snapshots import rules_from, todays_settings


@dataclass(frozen=True)
class Assessment:
    result: ScoreResult
    reference: PinnedReference | None  # the alternative that counted
    warnings: list[str]
    excused: list[dict[str, str]] = field(default_factory=list)  # beside the result's own
    is_rerun: bool = False
    undecidable: Undecidable | None = None


def assess(session: Session, goal: Goal, snapshot: Snapshot | None = None, may_ask: bool = True) -> Assessment:
    """
    Raises TaskError if the goal has references, and none of them is fit to use; Undecidable if production has blurred
    the verdict. If it `may_ask` and has to, it puts new evidence on the snapshot.
    """
    snapshot = snapshot or snapshot_of(session)
    attempt = attempt_of(session, snapshot)
    usable, warnings = _usable(session, attempt, goal)
    recordings = [recorded for _, recorded in usable]
    kept = snapshot.settings or todays_settings()
    rules = rules_from(kept, worked_on(Selectors(kept.get("PACKAGE_RECORDS", ())), goal, [attempt, *recordings]))
    # A session from an earlier release keeps its feedback word for word.
    hints = pointer_to_learn if "PACKAGE_RECORDS" in kept else lambda comparison: []
    result = score(attempt, recordings, goal, rules, masking([attempt, *recordings]))
    if result.reference is None:
        return Assessment(result, None, [*warnings, *hints(result.comparison)])
    winner, recorded = usable[result.reference]
    best = Assessment(result, winner, [])
    if recorded is not attempt and evidence.is_needed(result.comparison, bool(winner.stale)):
        first = {winner.session_id: result} | {
            reference.session_id: score(attempt, [other], goal, rules, result.wording.show)
            for reference, other in usable
            if reference is not winner
        }
        if snapshot.evidence is None and may_ask:
            snapshot.evidence = evidence.gather(session, {name: each.comparison for name, each in first.items()})
        if snapshot.evidence is not None:
            weighed = (
                _weigh(snapshot.evidence, attempt, *pair, first[pair[0].session_id], goal, rules) for pair in usable
            )
            best = max(
                weighed, key=lambda each: (each.result.passed, not each.undecidable, each.result.figures.overall)
            )
    if best.undecidable:
        raise best.undecidable
    recorded = next(each for reference, each in usable if reference is best.reference)
    return replace(
        best, warnings=[*warnings, *hints(best.result.comparison), *best.warnings, *_about_reference(best, recorded)]
    )


def _usable(session: Session, attempt: Attempt, goal: Goal) -> tuple[list[tuple[PinnedReference, Attempt]], list[str]]:
    usable, warnings = [], []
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
    return usable, warnings


def _weigh(
    found: evidence.Evidence,
    attempt: Attempt,
    reference: PinnedReference,
    recorded: Attempt,
    first: ScoreResult,
    goal: Goal,
    rules: Rules,
) -> Assessment:
    """Score the attempt against one reference in the light of the evidence. `first` is its score by the journals."""
    met = found["met"].get(reference.session_id, {"rows": [], "late": []})
    rows, late = ([(table, key) for table, key in met[part]] for part in ("rows", "late"))
    run, doubt = found["runs"].get(reference.session_id), found["problems"].get(reference.session_id, "")
    by_journals = score(attempt, [replace(recorded, met=set(rows))], goal, rules, first.wording.show) if rows else first
    assessment = Assessment(by_journals, reference, [])
    if run:
        sides = evidence.as_rerun(attempt, found["attempt"], rules), evidence.as_rerun(recorded, run, rules)
        # On the same data a count starts from the same number, so no guess about steps is needed.
        again = score(sides[0], sides[1:], goal, replace(rules, off=rules.off | {excuses.SAME_STEP}), masking(sides))
        assert first.comparison.reference
        assert again.comparison.reference
        doubt = evidence.doubt_of_reference(first.comparison.reference, again.comparison.reference, rows)
        doubt = doubt or evidence.doubt_of_attempt(first.comparison, again.comparison.agent)
        if not doubt:
            assessment = Assessment(again, reference, [], list(_gone_in_rerun(first)) if again.passed else [], True)
    if doubt:
        assessment.warnings.append(f"The recordings were compared, not re-runs: {doubt}")
    if excuses.ALREADY_DONE in rules.off and assessment.is_rerun and rows:
        return Assessment(first, reference, [])
    return replace(assessment, undecidable=_undecidable(assessment.result, first, rows, late))


def _gone_in_rerun(first: ScoreResult) -> Iterator[dict[str, str]]:
    for item in (item for item in first.comparison.items if item.state in ("wrong", "missing", "extra")):
        wrong = [name for name, similarity in item.column_scores.items() if similarity < 1]
        for name in wrong or [""]:
            yield excuses.excuse(item.layout.table.label, name and item.layout.field(name), excuses.RERUN)


def _undecidable(
    result: ScoreResult, first: ScoreResult, met: list[tuple[str, str]], late: list[tuple[str, str]]
) -> Undecidable | None:
    """A pass must not rest on production having done all of the task, or on what it did once the agent had stopped."""
    missing = [item for item in first.comparison.items if item.state == "missing"]
    if not (result.passed and missing):
        return None
    if not first.figures.matched and not result.figures.matched:
        return Undecidable(
            "The task was done outside this session, so the agent gets neither credit nor blame. Someone else did it, "
            "or the agent's own requests went round the session: see REQUIRE_SESSION.",
            met_outside=True,
        )
    assert first.comparison.reference
    left = (row for row in first.comparison.reference.rows if any(item.wanted is row.image for item in missing))
    if row := next((row for row in left if (row.layout.name, key_text(row.key)) in late), None):
        return Undecidable(
            f"The agent left a row of {row.layout.table.label} alone, and production has changed it since the session "
            "finished. So it cannot be told whether the agent should have."
        )
    return None


def _about_reference(assessment: Assessment, recorded: Attempt) -> Iterator[str]:
    if failed := failures(recorded.exchanges):
        others = f", and {len(failed) - 1} more failed" if len(failed) > 1 else ""
        yield f"The reference is flagged: its operation {failed[0]}{others}."
    if assessment.reference and (stale := assessment.reference.stale):
        yield f"The reference is stale{', so it was run again on the data of today' * assessment.is_rerun}: {stale}"


def _recorded(reference: PinnedReference) -> Attempt:
    session = Session.objects.filter(pk=reference.session_id).first()
    if session is None:  # leaving it out could change the verdict
        raise TaskError(f"Reference {reference.session_id}, which this session is scored against, has been deleted.")
    return attempt_of(session, snapshot_of(session))
