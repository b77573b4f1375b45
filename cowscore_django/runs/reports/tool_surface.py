"""The tool-surface report: which endpoints or tools cost an agent its trials, from journals and transcripts."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from cowscore_django.models import OperationScore
from cowscore_django.protocols import Exchange, RecordedRequest, interpret
from cowscore_django.protocols.messages import leaves
from cowscore_django.runs.reports.summary import RunSummary
from cowscore_django.runs.reports.tool_calls import ToolCall, cause_of, tool_calls

# What a failed trial adds to an endpoint's impact, by cause, most serious first. A cause weighs more the less the agent
# could have done about it.
BLAME = {"tool_surface": 1.0, "interface": 0.5, "logic": 0.25}
_SHOWN = 3
_REQUEST = ("method", "path", "query", "route", "request_body", "label", "request_headers")
OPERATION = ("session_id", "number", *_REQUEST)
_ERRORS = {"no_change", "dropped_redirect", "unknown_endpoint", "refused", "server_error", "rejected", "constraint"}


@dataclass(frozen=True)
class Attempt:
    task: str
    trial: int
    session: str
    lost: bool


@dataclass(frozen=True)
class FaultExample:
    task: str
    trial: int
    session: str
    operation: int | None  # None for a tool call that sent no request
    cause: str
    text: str


@dataclass
class EndpointStats:
    """Of an endpoint, or of a tool, which has the method and route of the first request that it sent."""

    method: str
    route: str
    name: str
    calls: int = 0
    impact: float = 0
    trials_lost: int = 0
    causes: Counter[str] = field(default_factory=Counter)
    ignored: Counter[str] = field(default_factory=Counter)
    errors: Counter[str] = field(default_factory=Counter)
    searches: Counter[str] = field(default_factory=Counter)
    faults: list[FaultExample] = field(default_factory=list)
    is_tool: bool = False
    requests: Counter[str] = field(default_factory=Counter)  # what a tool sent
    failing_actions: Counter[str] = field(default_factory=Counter)  # of a tool with an `action` argument
    before_host: int = 0  # a tool's calls that failed without sending anything

    def __str__(self) -> str:
        return self.name

    @property
    def failure_rate(self) -> float:
        return len(self.faults) / self.calls

    @property
    def examples(self) -> list[FaultExample]:
        """A few faults, the most serious causes first, with at most one from each task."""
        first: dict[str, FaultExample] = {}
        for example in sorted(self.faults, key=lambda fault: (-BLAME.get(fault.cause, 0), fault.task, fault.trial)):
            first.setdefault(example.task, example)
        return list(first.values())[:_SHOWN]

    @property
    def commonest(self) -> dict[str, list[tuple[str, int]]]:
        return {
            "causes": self.causes.most_common(),
            "ignored_fields": self.ignored.most_common(20),
            "errors": self.errors.most_common(_SHOWN),
            "empty_searches": self.searches.most_common(5),
            "requests": self.requests.most_common(_SHOWN),
            "failing_actions": self.failing_actions.most_common(20),
        }

    def as_json(self) -> dict[str, Any]:
        names = ("name", "method", "route", "impact", "trials_lost", "calls", "failure_rate")
        return {
            **{name: getattr(self, name) for name in names},
            "tool": self.name if self.is_tool else None,
            "failed_before_host": self.before_host,
            "failures": len(self.faults),
            **{name: dict(counts) for name, counts in self.commonest.items()},
            "examples": [vars(example) for example in self.examples],
        }


class ToolSurface:
    """An operation that a tool call caused counts for that tool, and any other for its endpoint."""

    def __init__(self, summary: RunSummary | None = None) -> None:
        self._endpoints: dict[tuple[bool, str], EndpointStats] = {}
        self._discoveries: Counter[str] = Counter()
        if summary:
            self._add_run(summary)

    def _add_run(self, summary: RunSummary) -> None:
        results = {result.trial.session_id: result for result in summary.results if result.counts}
        tools: dict[Any, list[dict[str, Any]]] = {}
        trials = summary.run.trials.exclude(transcript=[]).values_list("session_id", "transcript")
        for session_id, steps in trials.iterator(100):
            self._discoveries.update(
                s.get("query", "") for s in steps if s["kind"] == "search" and not s.get("results")
            )
            tools[session_id] = [step for step in steps if step["kind"] == "tool"]

        def add(session_id: Any, operations: list[dict[str, Any]]) -> None:
            if session_id and (result := results.pop(session_id, None)):
                attempt = Attempt(result.task, result.trial.number, str(session_id), not result.passed)
                self.add(attempt, operations, tools.get(session_id, []))

        operations = (
            OperationScore.objects.filter(operation__session__trial__run=summary.run)
            .order_by("operation__session_id", "operation__number")
            .values("cause", "findings", "recovery", *(f"operation__{name}" for name in OPERATION))
        )
        for session_id, own in groupby(operations.iterator(), itemgetter("operation__session_id")):
            add(session_id, [{key.removeprefix("operation__"): v for key, v in row.items()} for row in own])
        for without_operations in list(results):
            add(without_operations, [])

    @property
    def endpoints(self) -> list[EndpointStats]:
        return sorted(
            self._endpoints.values(),
            key=lambda e: (-round(e.impact, 6), -e.causes["tool_surface"], -len(e.faults), -e.calls, str(e)),
        )

    @property
    def troubled(self) -> list[EndpointStats]:
        return [endpoint for endpoint in self.endpoints if endpoint.faults or endpoint.searches]

    @property
    def sound(self) -> list[EndpointStats]:
        return [endpoint for endpoint in self.endpoints if not (endpoint.faults or endpoint.searches)]

    @property
    def empty_discoveries(self) -> list[tuple[str, int]]:
        return self._discoveries.most_common(10)

    def add(self, attempt: Attempt, operations: list[dict[str, Any]], transcript: list[dict[str, Any]]) -> None:
        """
        Count one trial's calls. If the trial failed, find its most serious cause that the agent did not recover from,
        and share that cause's BLAME among the endpoints where it occurred.
        """
        suspects: dict[str, dict[str, EndpointStats]] = {}
        calls = tool_calls(transcript, operations)
        for call in calls:
            tool = self._count_tool_call(attempt, call)
            if call.cause and not (call.recovered and call.error is not None):
                suspects.setdefault(call.cause, {})[str(tool)] = tool
        of_tools = {operation["number"] for call in calls for operation in call.operations}
        for operation in (operation for operation in operations if operation["number"] not in of_tools):
            exchange = _exchange(operation)
            stats = EndpointStats(operation["method"], exchange.route, exchange.name)
            endpoint = self._endpoints.setdefault((False, exchange.name), stats)
            _count_findings(endpoint, operation, exchange)
            _count_call(endpoint, attempt, operation["cause"], operation)
            if operation["cause"] and operation["recovery"] != OperationScore.Recovery.RECOVERED:
                suspects.setdefault(operation["cause"], {})[str(endpoint)] = endpoint
        if attempt.lost and (cause := next((cause for cause in BLAME if cause in suspects), None)):
            for endpoint in suspects[cause].values():
                endpoint.impact += BLAME[cause] / len(suspects[cause])
                endpoint.trials_lost += 1

    def _count_tool_call(self, attempt: Attempt, call: ToolCall) -> EndpointStats:
        tool = self._endpoints.setdefault((True, call.tool), EndpointStats("", "", call.tool, is_tool=True))
        for operation in call.operations:
            exchange = _exchange(operation)
            tool.method, tool.route = tool.method or operation["method"], tool.route or exchange.route
            tool.requests[exchange.name] += 1
            _count_findings(tool, operation, exchange)
        if call.cause and call.action:
            tool.failing_actions[call.action] += 1
        at_fault = next((each for each in call.operations if call.cause and cause_of(each) == call.cause), None)
        said = " ".join((call.error or "").split())[:300]
        if call.error is not None and not at_fault:
            tool.errors[said] += 1
            tool.before_host += not call.operations
        _count_call(tool, attempt, call.cause, at_fault, said)
        return tool

    def as_json(self) -> dict[str, Any]:
        endpoints = [endpoint.as_json() for endpoint in self.endpoints]
        return {"endpoints": endpoints, "empty_discoveries": dict(self.empty_discoveries)}


def _exchange(operation: dict[str, Any]) -> Exchange:
    return interpret(RecordedRequest(*itemgetter(*_REQUEST)(operation)))


def _count_findings(endpoint: EndpointStats, operation: dict[str, Any], exchange: Exchange) -> None:
    for finding in operation["findings"]:
        if finding["kind"] in ("ignored_field", "ignored_filter"):
            endpoint.ignored.update(finding["fields"])
        elif finding["kind"] == "empty_search":
            asked = "&".join(f"{name}={value}" for name, given in exchange.filters for _, value in leaves(given))
            endpoint.searches[asked or operation["path"]] += 1
        elif finding["kind"] in _ERRORS:
            endpoint.errors[f"{exchange.name}: " * endpoint.is_tool + finding["text"]] += 1


def _count_call(
    endpoint: EndpointStats, attempt: Attempt, cause: str, operation: dict[str, Any] | None, text: str = ""
) -> None:
    endpoint.calls += 1
    if cause:
        endpoint.causes[cause] += 1
        text = " ".join(finding["text"] for finding in operation["findings"][:2]) if operation else text
        number = operation["number"] if operation else None
        endpoint.faults.append(FaultExample(attempt.task, attempt.trial, attempt.session, number, cause, text))
