"""Find what is wrong with a task before an agent is blamed for it."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from cowscore_django import models, sessions, suites
from cowscore_django.errors import Conflict, TaskError
from cowscore_django.models import Session, Task
from cowscore_django.references import answer_check, opening, replays
from cowscore_django.references.adoption import retire
from cowscore_django.references.advice import differing_selectors, missing_allowances
from cowscore_django.references.near_misses import NearMiss, near_misses
from cowscore_django.references.planting import plant
from cowscore_django.references.playback import Script, scripts
from cowscore_django.scoring import storage
from cowscore_django.scoring.inputs.goal import Breach, Goal, PinnedReference
from cowscore_django.scoring.result import ScoreResult
from cowscore_django.scoring.storage.assessment import assess
from cowscore_django.sessions import inspection
from cowscore_django.suites.instances.names import is_same
from cowscore_django.suites.instances.variables import Instance
from cowscore_django.transport.finishing import finish_session
from cowscore_django.transport.target import Target

Role = Session.Role


@dataclass(frozen=True)
class TaskFinding:
    code: str
    detail: str


@dataclass
class TaskReport:
    task: Task
    problems: list[TaskFinding] = field(default_factory=list)
    warnings: list[TaskFinding] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)  # selectors that would make two replays agree

    def problem(self, code: str, detail: str) -> None:
        self.problems.append(TaskFinding(code, " ".join(detail.split())))

    def warning(self, code: str, detail: str) -> None:
        self.warnings.append(TaskFinding(code, " ".join(detail.split())))


def check(
    task: Task | str,
    base_url: str | None = None,
    headers: Mapping[str, str] | None = None,
    *,
    keep: bool = False,
    quick: bool = False,
) -> TaskReport:
    """
    Try the task on today's data, and unless `quick` is set, near misses too. Every session that this opens is deleted,
    unless `keep` is set and the task has no problem: then its replays become its references.
    """
    from cowscore_django.transport.throwaway import delete_session

    trial = _Trial(suites.get_task(task), Target.from_values(base_url, headers))
    try:
        played = trial.run(quick)
        for row in played if keep and not trial.report.problems else ():
            replays.keep(row)
            trial.opened.remove(row.session)
    finally:
        for session in reversed(trial.opened):
            delete_session(session)
    return trial.report


class _Trial:
    """All of it happens on one instance of the task."""

    def __init__(self, task: Task, target: Target) -> None:
        self.task, self.target, self.report = task, target, TaskReport(task)
        self.instance = Instance(task, f"{task.slug} 1") if suites.varies(task) else None
        self.values = self.instance.values if self.instance else {}
        self.opened: list[Session] = []
        self.noisy = False

    def run(self, quick: bool) -> list[models.Reference]:
        """Returns a sound replay of each alternative that has one."""
        report = self.report
        for text in answer_check.loose_lookups(self.task):
            report.warning("loose_answer", text)
        # A session without operations. It shows whether the task resolves today, and whether doing nothing passes.
        self.opened.append(idle := sessions.open_session(self.task, Role.REFERENCE, "check", freeze=self._freeze))
        if idle.status == Session.Status.OPEN:
            retire(idle, self.task)  # before it is finished, so that nothing is ever scored against it
            finish_session(idle, score=False)
        if idle.status != Session.Status.FINISHED:
            report.problem("unresolved", idle.reason)
            return []
        self.idle = idle
        sound, played = list(self._recordings()), []
        for number, script in enumerate(scripts(self.task), 1):
            name = f"Alternative {number}: " if len(scripts(self.task)) > 1 else ""
            if row := self._replay_twice(name, script):
                played.append((name, script, row))
        sessions_played = [row.session for _, _, row in played]
        self._doing_nothing_fails(sound + sessions_played)
        for text in answer_check.contradictions(self.task, idle, sessions_played):
            report.warning("stale_answer", text)
        for name, script, row in played if not (quick or report.problems) else ():
            for miss in near_misses(script, row.session, self.values):
                self._near_miss_fails(name, miss, sound + sessions_played)
        return [row for _, _, row in played]

    def _freeze(self, task: Task, role: str) -> dict[str, Any]:
        if self.instance is None:
            return suites.freeze(task, role)
        if task.definition.get("setup"):
            self.opened.append(plant(self.instance, self.target))
        return opening.freeze(self.instance, role)

    def _play(self, script: Script, probed: bool) -> models.Reference:
        frozen = self.idle.frozen_task if self.instance else None
        row = replays.play(self.task, script, self.target, frozen, self.values, probed)
        self.opened.append(row.session)
        return row

    def _recordings(self) -> Iterator[Session]:
        """Check the task's recorded and adopted references, and yield the sessions of the usable ones."""
        report = self.report
        for standing in suites.references_of(self.task):
            session = standing.session
            if standing.kind == "replayed":
                continue
            if standing.unfit:
                report.problem("request_failed", f"Reference {session.pk} is flagged: {standing.unfit}")
                continue
            for flag in standing.flags:
                report.warning("flagged", f"Reference {session.pk}: {flag}")
            if stale := suites.staleness(session, self.task):
                report.warning("stale", f"Reference {session.pk} is stale: {' '.join(stale)}")
            elif is_same(session.frozen_task, self.idle.frozen_task):
                self._meets_expectations(f"Reference {session.pk} ", session, as_of_today=True)
            yield session

    def _replay_twice(self, name: str, script: Script) -> models.Reference | None:
        """Replay an alternative twice and check the two. Returns the second, or None if a request failed."""
        rows = []
        for probed in (False, True):
            rows.append(row := self._play(script, probed))
            if row.failure:
                self.report.problem("request_failed", name + row.failure)
                return None
        first, second = (row.session for row in rows)
        self._meets_expectations(f"{name}The reference ", first)
        self.noisy |= _check_replays_agree(self.report, name, first, second)
        return rows[1]

    def _meets_expectations(self, name: str, session: Session, as_of_today: bool = False) -> None:
        """`as_of_today`: evaluate it again, against the task as `idle` froze it."""
        frozen, judged = self.idle.frozen_task, copy(session)
        if not any(map(frozen.get, ("expect", "emails", "forbid", "checks"))):
            return
        try:
            if as_of_today:
                judged.frozen_task, judged.role, judged.answer = frozen, Role.REFERENCE, None
                judged.findings = inspection.look_and_ask(judged, partial(suites.evaluate, judged))
        except Conflict:
            self.report.problem("fails_expectations", f"{name}no longer fits the real data.")
            return
        # Without expectations on rows, the reference itself says which may change.
        own = () if frozen["expect"] else (PinnedReference(str(session.pk)),)
        result = _score(judged, replace(storage.goal(judged), references=own))
        if not result.passed:
            self.report.problem("fails_expectations", f"{name}fails the task's own expectations. {result.feedback}")
            if entries := missing_allowances(result):
                advice = f"If the host does that by itself, add `allow: [{', '.join(entries)}]`."
                self.report.warning("side_effect", f"{name}does more than the task expects. {advice}")
        for breach in self._checks(judged):
            # A reference has no answer, and a check may be about that.
            tell = self.report.warning if frozen["answer"] else self.report.problem
            tell("fails_expectations", f"{name}fails one of the task's checks: {breach.text}")

    def _checks(self, session: Session) -> tuple[Breach, ...]:
        judged = copy(session)
        judged.answer, judged.findings = "", {}
        try:
            return tuple(Breach(**found) for found in inspection.with_checks(judged).get("breaches", ()))
        except TaskError as error:
            return (Breach("failed_check", None, str(error)),)

    def _as_attempt(self, session: Session, references: list[Session]) -> tuple[Session, Goal]:
        """As if an agent had done it, and given no answer."""
        agent = copy(session)
        agent.role, agent.frozen_task = Role.AGENT, {**session.frozen_task, "scripted": False}
        goal, pinned = storage.goal(agent), tuple(PinnedReference(str(each.pk)) for each in references)
        return agent, replace(goal, references=pinned, breaches=goal.breaches + self._checks(session))

    def _doing_nothing_fails(self, sound: list[Session]) -> None:
        """Report a task that an agent would pass by doing nothing, which means no changes and no answer."""
        report, (agent, goal) = self.report, self._as_attempt(self.idle, sound)
        asks_for_work = goal.expectations or goal.emails or any(map(_writes, sound))
        if goal.is_empty:
            if not report.problems:
                advice = "Add expect, answer, forbid, checks or reference, or record one."
                report.problem("nothing_to_check", f"It has nothing to check. {advice}")
        elif goal.forbids and not asks_for_work:
            return  # a task that should be refused
        elif _score(agent, goal).passed:
            cause = "Its reference changes nothing that is scored." if goal.references else "Every check holds already."
            cause = "Every expectation holds already." if goal.expectations else cause
            report.problem("nothing_passes", f"Doing nothing would pass. {cause}")
        elif asks_for_work and _score(agent, replace(goal, answer=None)).passed:
            report.warning("nothing_passes", "Doing nothing would pass, given the right answer.")

    def _near_miss_fails(self, name: str, miss: NearMiss, sound: list[Session]) -> None:
        row = self._play(miss.script, probed=True)
        if row.failure:
            return
        agent, goal = self._as_attempt(row.session, sound)
        goal = replace(goal, answer=None)
        strict = Goal(references=goal.references)
        if _score(agent, strict, self.noisy).passed:
            return  # it ends with the same data as the reference, so it is no mistake
        if _score(agent, goal, self.noisy).passed:
            self.report.warning("near_miss", f"{name}The task still passes with {miss.text}.")
        elif goal.expectations and _score(agent, replace(goal, references=())).passed:
            text = f"{name}The expectations still pass with {miss.text}. Only a replayed reference catches that."
            self.report.warning("loose_expectation", text)


def _writes(session: Session) -> bool:
    return any(not operation.as_exchange().is_read for operation in session.operations.defer("statements"))


def _check_replays_agree(report: TaskReport, name: str, first: Session, second: Session) -> bool:
    """
    Score one replay against the other. If that fails, no agent could match the reference either. Returns whether it
    took re-runs, as it does where the host makes up values that no rule knows.
    """
    goal = replace(storage.goal(second), expectations=(), emails=(), breaches=())
    goal = replace(goal, references=(PinnedReference(str(first.pk)),))
    if _score(second, goal).passed:
        return False
    if (result := _score(second, goal, rerun=True)).passed:
        return True
    differing = differing_selectors(result)
    report.ignore += [selector for selector in differing if selector not in report.ignore]
    advice = f"Add `ignore: [{', '.join(differing)}]` to the task, or to IGNORE." if differing else result.feedback
    report.problem("unstable", f"{name}Two replays of the same requests differ, so no agent could match one. {advice}")
    return True


def _score(session: Session, goal: Goal, rerun: bool = False) -> ScoreResult:
    try:
        return assess(session, goal, may_ask=rerun).result
    except (ValueError, ImportError) as error:
        raise TaskError(f"Scoring failed with {type(error).__name__}. Check COMPARATORS.") from error
