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
class Finding:
    code: str
    detail: str


@dataclass
class Report:
    task: Task
    problems: list[Finding] = field(default_factory=list)
    warnings: list[Finding] = field(default_factory=list)
    ignore: list[str] = field(default_factory=list)  # selectors that would make two replays agree

    def problem(self, code: str, detail: str) -> None:
        self.problems.append(Finding(code, " ".join(detail.split())))


def check(
    task: Task | str, base_url: str | None = None, headers: Mapping[str, str] | None = None, *, keep: bool = False
) -> Report:
    """It leaves no session behind, unless `keep` makes the replays of a sound task its references."""
    report = Report(task := suites.get_task(task))
    idle = sessions.open_session(task, Session.Role.REFERENCE, "check")
    scratch = [idle]
    try:
        if idle.status != Session.Status.OPEN:
            report.problem("unresolved", idle.reason)
            return report
        retire(idle, task)  # before it is finished, so that nothing is ever scored against it
        if sessions.finish_session(idle, score=False).status != Session.Status.FINISHED:
            report.problem("unresolved", idle.reason)
            return report

        sound = list(_recordings(report, idle))
        played = []
        for number, script in enumerate(scripts(task), 1):
            name = f"Alternative {number}: " if len(scripts(task)) > 1 else ""
            if row := _replay_twice(report, name, script, base_url, headers, scratch):
                played.append(row)
        _idleness(report, idle, sound + [row.session for row in played])
        for row in played if keep and not report.problems else ():
            replays.keep(row)
            scratch.remove(row.session)
    finally:
        for session in scratch:
            replays.forget(session)
    return report


def _recordings(report: Report, idle: Session) -> Iterator[Session]:
    for standing in suites.references_of(report.task):
        session = standing.session
        if standing.kind == "replayed":
            continue
        if standing.unfit:
            report.problem("request_failed", f"Reference {session.pk} is flagged: {standing.unfit}")
            continue
        report.warnings += [Finding("flagged", f"Reference {session.pk}: {flag}") for flag in standing.flags]
        if stale := suites.staleness(session, report.task):
            report.warnings.append(Finding("stale", f"Reference {session.pk} is stale: {' '.join(stale)}"))
        elif idle.frozen_task["expect"]:
            _meets(report, f"Reference {session.pk} ", _as_of_today(session, idle))
        yield session


def _as_of_today(session: Session, idle: Session) -> Session | None:
    """An unsaved copy, with what today's expectations find in it."""
    judged = copy(session)
    judged.frozen_task, judged.role, judged.answer = idle.frozen_task, Session.Role.REFERENCE, None
    try:
        judged.findings = sessions.inspect(session, lambda: suites.evaluate(judged))
    except Conflict:
        return None
    return judged


def _replay_twice(
    report: Report,
    name: str,
    script: Script,
    base_url: str | None,
    headers: Mapping[str, str] | None,
    scratch: list[Session],
) -> models.Reference | None:
    rows = []
    for _ in range(2):
        rows.append(row := replays.play(report.task, script, base_url, headers))
        scratch.append(row.session)
        if row.failure:
            report.problem("request_failed", name + row.failure)
            return None
    first, second = (row.session for row in rows)
    if first.frozen_task["expect"]:
        _meets(report, f"{name}The reference ", first)
    _agree(report, name, first, second)
    return rows[1]


def _meets(report: Report, name: str, session: Session | None) -> None:
    if session is None:
        report.problem("fails_expectations", f"{name}no longer fits the real data.")
        return
    result = _judge(session, replace(storage.goal(session), references=()))
    if not result.passed:
        report.problem("fails_expectations", f"{name}fails the task's own expectations. {result.feedback}")


def _agree(report: Report, name: str, first: Session, second: Session) -> None:
    goal = replace(storage.goal(second), expectations=(), references=(Reference(str(first.pk)),))
    result = _judge(second, goal)
    if result.passed:
        return
    differing = _differing(result)
    report.ignore += [selector for selector in differing if selector not in report.ignore]
    advice = f"Add `ignore: [{', '.join(differing)}]` to the task, or to IGNORE." if differing else result.feedback
    report.problem("unstable", f"{name}Two replays of the same requests differ, so no agent could match one. {advice}")


def _differing(result: Result) -> list[str]:
    """Rows too unlike for the scorer to pair were still made by the same requests, in the same order."""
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


def _idleness(report: Report, idle: Session, sound: list[Session]) -> None:
    """An agent that does nothing gives no answer either."""
    agent = copy(idle)
    agent.role, agent.frozen_task = Session.Role.AGENT, {**idle.frozen_task, "scripted": False}
    goal = replace(storage.goal(agent), references=tuple(Reference(str(session.pk)) for session in sound))
    if not (goal.references or goal.expectations or goal.answer):
        if not report.problems:
            report.problem(
                "nothing_to_check", "It has nothing to check. Add expect, answer or reference, or record one."
            )
    elif _judge(agent, goal).passed:
        cause = (
            "Every expectation holds already." if goal.expectations else "Its reference changes nothing that is scored."
        )
        report.problem("nothing_passes", f"Doing nothing would pass. {cause}")
    elif goal.answer and (goal.references or goal.expectations) and _judge(agent, replace(goal, answer=None)).passed:
        report.warnings.append(Finding("nothing_passes", "Doing nothing would pass, given the right answer."))


def _judge(session: Session, goal: Goal) -> Result:
    try:
        return storage.assess(session, goal).result
    except (ValueError, ImportError) as error:
        raise TaskError(f"Scoring failed with {type(error).__name__}. Check COMPARATORS.") from error
