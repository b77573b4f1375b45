"""Score a session against its task, and store the result."""

import json
import logging
import math
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.db import Error as DatabaseError
from django.db import connection, transaction
from django.utils.module_loading import import_string

from cowscore_django import suites
from cowscore_django.context import outside
from cowscore_django.database import queries
from cowscore_django.effects import uncontained
from cowscore_django.errors import BadRequest, CowscoreError, NotOpen, TaskError, Undecidable, UnknownSession
from cowscore_django.models import ComparedRow, Effect, Operation, OperationScore, Score, Session, Snapshot
from cowscore_django.models.ids import SessionRef, session_id_of
from cowscore_django.protocols.failures import failures
from cowscore_django.scoring.inputs.goal import Goal, PinnedReference
from cowscore_django.scoring.storage.goals import goal as goal_of
from cowscore_django.scoring.storage.snapshots import observe, todays_settings
from cowscore_django.signals import session_scored

if TYPE_CHECKING:
    from cowscore_django.scoring.storage.assessment import Assessment

logger = logging.getLogger("cowscore")

Status = Session.Status
_SQL = queries(__file__)
_BATCH = 1000
_FIGURES = ("overall", "structure", "content", "precision", "recall", "f1", "matched", "wrong", "missing", "extra")
_UNDECIDED = (Status.FINISHED, Status.SCORED, Status.ERRORED)  # a promoted or discarded session stays so


def score_session(session: SessionRef, *, current_settings: bool = False) -> Score:
    """
    Score here and now. Scoring again gives the same result, unless `current_settings` replaces the COWSCORE values that
    the session was finished under. Where the task is at fault, the session becomes `errored` and TaskError is raised.
    """
    with outside():
        found = _find(session)
        try:
            return grade(found, current_settings=current_settings)
        finally:
            if isinstance(session, Session):
                session.status, session.reason = found.status, found.reason
                session._state.fields_cache.pop("score", None)


def score_once(session_id: UUID | str) -> None:
    """Does nothing for a session that has a score, can have none, or is gone: a job may be delivered twice, or late."""
    session = Session.objects.select_related("task").filter(pk=session_id).first()
    try:
        if session:
            grade(session, again=False)
    except CowscoreError as error:
        logger.info("Session %s was not scored: %s", session_id, error)


def grade(session: Session, *, again: bool = True, current_settings: bool = False) -> Score:
    from cowscore_django.scoring.storage.assessment import assess

    if not again and (score := Score.objects.filter(session=session).first()):
        return score
    snapshot = _scorable(session)
    # Today's data is no evidence about a session that was scored long ago.
    is_first = not again or not Score.objects.filter(session=session).exists()
    if current_settings:
        snapshot.settings = todays_settings()
    try:
        assessment = assess(session, _goal(session, snapshot), snapshot, may_ask=is_first)
        rows = list(assessment.result.rows())
    except DatabaseError:  # not this session's fault, so it stays unscored and can be tried again
        raise
    except Undecidable as error:
        values = {"status": Status.CONFLICTED, "reason": str(error)}
        findings = session.findings | {"met_outside": error.met_outside}
        if Session.objects.filter(pk=session.pk, status__in=_UNDECIDED, score=None).update(**values, findings=findings):
            session.status, session.reason, session.findings = Status.CONFLICTED, str(error), findings
        raise
    except Exception as error:
        reason = str(error)
        if not isinstance(error, CowscoreError):  # its message could quote a secret
            logger.exception("Session %s could not be scored.", session.pk)
            reason = f"Scoring failed with {type(error).__name__}; the log has the traceback. Check COMPARATORS first."
        if Session.objects.filter(pk=session.pk, status__in=_UNDECIDED, score=None).update(
            status=Status.ERRORED, reason=reason
        ):
            session.status, session.reason = Status.ERRORED, reason
        raise TaskError(reason) from error

    assessment.warnings.extend(map(str, uncontained.among(Effect.objects.filter(session=session))))
    score = _score(session, assessment)
    score.custom = {name: _custom(name, path, session, score) for name, path in snapshot.settings["SCORERS"]}
    with transaction.atomic():
        locked = Session.objects.select_for_update(no_key=True).filter(pk=session.pk)
        if (status := locked.values_list("status", flat=True).first()) is None:
            raise UnknownSession(f"Session {session.pk} was deleted while it was being scored.")
        if not again and (first := Score.objects.filter(session=session).first()):
            return first
        snapshot.save()
        score.save()
        ComparedRow.objects.filter(score=score).delete()
        _store_rows(score, rows)
        ids = dict(Operation.objects.filter(session=session).values_list("number", "id"))
        OperationScore.objects.filter(operation__in=ids.values()).delete()
        judged = (OperationScore(operation_id=ids[n], **vars(j)) for n, j in assessment.result.operations.items())
        OperationScore.objects.bulk_create(judged, batch_size=_BATCH)
        session.status = status
        if status in _UNDECIDED:
            session.status, session.reason = Status.SCORED, ""
            session.save(update_fields=["status", "reason"])
        transaction.on_commit(partial(session_scored.send_robust, Session, session=session, score=score))
    return score


def _store_rows(score: Score, rows: list[dict[str, Any]]) -> None:
    """As JSON, since `bulk_create` would spend a quarter of the scoring time on escaping these rows into arrays."""
    with connection.cursor() as cursor:
        for start in range(0, len(rows), _BATCH):
            cursor.execute(_SQL["compared_rows"], [score.pk, start, json.dumps(rows[start : start + _BATCH])])


def _find(session: SessionRef) -> Session:
    session_id = session_id_of(session)
    found = Session.objects.select_related("task").filter(pk=session_id).first()
    if found is None:
        raise UnknownSession(f"There is no session {session_id}.")
    return found


def _scorable(session: Session) -> Snapshot:
    if session.task is None:
        raise BadRequest(f"Session {session.pk} has no task, so there is nothing to score it against.")
    if session.status == Status.OPEN:
        raise NotOpen(f"Session {session.pk} is still open. Finish it first.")
    snapshot = Snapshot.objects.filter(session=session).first()
    if snapshot is None and session.status in (Status.FINISHED, Status.SCORED):
        snapshot = observe(session)
    if snapshot is None or not snapshot.settings or session.status in (Status.CONFLICTED, Status.EXPIRED):
        raise NotOpen(f"Session {session.pk} is {session.status}, and has no score to earn. {session.reason}".strip())
    return snapshot


def _goal(session: Session, snapshot: Snapshot) -> Goal:
    goal = goal_of(session)
    if session.role == Session.Role.REFERENCE:
        return replace(goal, references=(PinnedReference(str(session.pk)),))
    if not goal.is_empty:
        return goal
    assert session.task
    snapshot.references = snapshot.references or suites.alternatives(session.task, session.frozen_task)
    if not snapshot.references:
        raise TaskError(
            f'The task "{session.task.slug}" has nothing to check: no reference, no `expect` and no `answer`. '
            f"Record a reference, then run `cowscore score {session.pk}`."
        )
    return replace(goal, references=tuple(PinnedReference(**pinned) for pinned in snapshot.references))


def _score(session: Session, assessment: "Assessment") -> Score:
    result, reference = assessment.result, assessment.reference
    answer, passed, lines = result.comparison.goal.answer, result.passed, [result.feedback, *assessment.warnings]
    if session.role == Session.Role.REFERENCE:
        reference = None
        if passed and any(failure.lost_write for failure in failures(result.comparison.agent.attempt.exchanges)):
            passed, lines[0] = False, "Failed: a write of this reference failed, so no session is scored against it."
    return Score(
        session=session,
        passed=passed,
        **{name: getattr(result.figures, name) for name in _FIGURES},
        efficiency=result.efficiency,
        feedback="\n".join(lines),
        first_wrong=result.first_wrong,
        answer_ok=answer.ok if answer else None,
        expectations=result.expectations,
        reference_id=UUID(reference.session_id) if reference else None,
        stale=bool(reference and reference.stale),
        warnings=assessment.warnings,
        diagnosis=result.diagnosis,
        excused=list(
            {(e["model"], e["field"], e["rule"]): e for e in (*assessment.excused, *result.excused())}.values()
        ),
    )


def _custom(name: str, path: str, session: Session, score: Score) -> float | None:
    """Run one of the host's SCORERS. If it fails, the score gets a warning and is stored all the same."""
    try:
        with transaction.atomic():
            figure = float(import_string(path)(session, score))
        if math.isfinite(figure):
            return figure
    except Exception:
        logger.exception('The scorer "%s" failed on session %s.', name, session.pk)
    score.warnings.append(f'The scorer "{name}" gave no number.')
    return None
