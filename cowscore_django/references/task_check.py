"""Find what is wrong with a task before an agent is blamed for it."""

from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import dataclass, field, replace

from cowscore_django import models, sessions, suites
from cowscore_django.errors import Conflict, TaskError
from cowscore_django.models import Session, Task
from cowscore_django.references import replays
from cowscore_django.references.adoption import retire
from cowscore_django.references.playback import Script, scripts
from cowscore_django.scoring import storage
from cowscore_django.scoring.inputs.goal import Goal, Reference
from cowscore_django.scoring.result import Result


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


def check(
    task: Task | str, base_url: str | None = None, headers: Mapping[str, str] | None = None, *, keep: bool = False
) -> TaskReport:
    """
    Try the task on today's data. Every session that this opens is deleted, unless `keep` is set and the task has no
    problem: then its replays become its references.
    """
    from cowscore_django.transport.probe import delete_session

    report = TaskReport(task := suites.get_task(task))
    # A session in which nothing is done. It shows whether the task resolves today, and whether doing nothing passes.
    idle = sessions.open_session(task, Session.Role.REFERENCE, "check")
    to_delete = [idle]
    try:
        if idle.status != Session.Status.OPEN:
            report.problem("unresolved", idle.reason)
            return report
        retire(idle, task)  # before it is finished, so that nothing is ever scored against it
        if sessions.finish_session(idle, score=False).status != Session.Status.FINISHED:
            report.problem("unresolved", idle.reason)
            return report

        sound = list(_check_recordings(report, idle))
        played = []
        for number, script in enumerate(scripts(task), 1):
            name = f"Alternative {number}: " if len(scripts(task)) > 1 else ""
            if row := _replay_twice(report, name, script, base_url, headers, to_delete):
                played.append(row)
        _check_doing_nothing_fails(report, idle, sound + [row.session for row in played])
        for row in played if keep and not report.problems else ():
            replays.keep(row)
            to_delete.remove(row.session)
    finally:
        for session in to_delete:
            delete_session(session)
    return report


def _check_recordings(report: TaskReport, idle: Session) -> Iterator[Session]:
    """Check the task's recorded and adopted references, and yield the sessions of the usable ones."""
    for standing in suites.references_of(report.task):
        session = standing.session
        if standing.kind == "replayed":
            continue
        if standing.unfit:
            report.problem("request_failed", f"Reference {session.pk} is flagged: {standing.unfit}")
            continue
        report.warnings += [TaskFinding("flagged", f"Reference {session.pk}: {flag}") for flag in standing.flags]
        if stale := suites.staleness(session, report.task):
            report.warnings.append(TaskFinding("stale", f"Reference {session.pk} is stale: {' '.join(stale)}"))
        elif idle.frozen_task["expect"]:
            _check_expectations(report, f"Reference {session.pk} ", _as_of_today(session, idle))
        yield session


def _as_of_today(session: Session, idle: Session) -> Session | None:
    """
    An unsaved copy of the session, evaluated against the task's current expectations, which `idle` froze when it
    opened. None if the session's changes conflict with today's data.
    """
    judged = copy(session)
    judged.frozen_task, judged.role, judged.answer = idle.frozen_task, Session.Role.REFERENCE, None
    try:
        judged.findings = sessions.inspect(session, lambda: suites.evaluate(judged))
    except Conflict:
        return None
    return judged


def _replay_twice(
    report: TaskReport,
    name: str,
    script: Script,
    base_url: str | None,
    headers: Mapping[str, str] | None,
    to_delete: list[Session],
) -> models.Reference | None:
    """Replay an alternative twice and check the two. Returns the second, or None if a request failed."""
    rows = []
    for _ in range(2):
        rows.append(row := replays.play(report.task, script, base_url, headers))
        to_delete.append(row.session)
        if row.failure:
            report.problem("request_failed", name + row.failure)
            return None
    first, second = (row.session for row in rows)
    if first.frozen_task["expect"]:
        _check_expectations(report, f"{name}The reference ", first)
    _check_replays_agree(report, name, first, second)
    return rows[1]


def _check_expectations(report: TaskReport, name: str, session: Session | None) -> None:
    if session is None:
        report.problem("fails_expectations", f"{name}no longer fits the real data.")
        return
    result = _score(session, replace(storage.goal(session), references=()))
    if not result.passed:
        report.problem("fails_expectations", f"{name}fails the task's own expectations. {result.feedback}")


def _check_replays_agree(report: TaskReport, name: str, first: Session, second: Session) -> None:
    """Score one replay against the other. If that fails, no agent could match the reference either."""
    goal = replace(storage.goal(second), expectations=(), references=(Reference(str(first.pk)),))
    result = _score(second, goal)
    if result.passed:
        return
    differing = _differing_selectors(result)
    report.ignore += [selector for selector in differing if selector not in report.ignore]
    advice = f"Add `ignore: [{', '.join(differing)}]` to the task, or to IGNORE." if differing else result.feedback
    report.problem("unstable", f"{name}Two replays of the same requests differ, so no agent could match one. {advice}")


def _differing_selectors(result: Result) -> list[str]:
    """
    Selectors for what differs between two replays, to suggest for `ignore`.

    The scorer reports rows that are too unlike to pair as missing and extra. The same requests made them in the same
    order, so they are paired by position here. If their numbers differ, the whole model is suggested.
    """
    found: set[str] = set()
    unpaired: dict[str, dict[str, list[dict[str, object]]]] = {}
    for row in result.rows():
        label = row["model"] or row["table"]
        if row["state"] == "wrong":
            found.update(f"{label}.{entry['field']}" for entry in row["fields"] if not entry["ok"])
        elif row["state"] != "matched":
            side = "expected" if row["state"] == "missing" else "actual"
            values = {entry["field"]: entry.get(side) for entry in row["fields"]}
            unpaired.setdefault(label, {"expected": [], "actual": []})[side].append(values)
    for label, sides in unpaired.items():
        pairs = zip(sides["expected"], sides["actual"], strict=False)
        names = {name for one, other in pairs for name in one.keys() | other.keys() if one.get(name) != other.get(name)}
        whole = not names or len(sides["expected"]) != len(sides["actual"])
        found.update([label] if whole else (f"{label}.{name}" for name in names))
    return sorted(found)


def _check_doing_nothing_fails(report: TaskReport, idle: Session, sound: list[Session]) -> None:
    """Report a task that an agent would pass by doing nothing, which means no changes and no answer."""
    agent = copy(idle)
    agent.role, agent.frozen_task = Session.Role.AGENT, {**idle.frozen_task, "scripted": False}
    goal = replace(storage.goal(agent), references=tuple(Reference(str(session.pk)) for session in sound))
    if not (goal.references or goal.expectations or goal.answer):
        if not report.problems:
            report.problem(
                "nothing_to_check", "It has nothing to check. Add expect, answer or reference, or record one."
            )
    elif _score(agent, goal).passed:
        cause = (
            "Every expectation holds already." if goal.expectations else "Its reference changes nothing that is scored."
        )
        report.problem("nothing_passes", f"Doing nothing would pass. {cause}")
    elif goal.answer and (goal.references or goal.expectations) and _score(agent, replace(goal, answer=None)).passed:
        report.warnings.append(TaskFinding("nothing_passes", "Doing nothing would pass, given the right answer."))


def _score(session: Session, goal: Goal) -> Result:
    try:
        return storage.assess(session, goal).result
    except (ValueError, ImportError) as error:
        raise TaskError(f"Scoring failed with {type(error).__name__}. Check COMPARATORS.") from error
