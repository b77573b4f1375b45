"""The tool-surface report: which endpoints cost an agent its trials, from the journals and their scores alone."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any

from cowscore_django.models import OperationScore
from cowscore_django.protocols import Exchange, RecordedRequest, interpret
from cowscore_django.protocols.messages import leaves
from cowscore_django.runs.reports.results import TrialResult
from cowscore_django.runs.reports.summary import RunSummary

# What a failed trial adds to an endpoint's impact, by cause, most serious first. A cause weighs more the less the agent
# could have done about it.
BLAME = {"tool_surface": 1.0, "interface": 0.5, "logic": 0.25}
_SHOWN = 3
_REQUEST = ("method", "path", "query", "route", "request_body", "label", "request_headers")
_OPERATION = ("session_id", "number", *_REQUEST)
_ERRORS = {"no_change", "dropped_redirect", "unknown_endpoint", "refused", "server_error", "rejected", "constraint"}


@dataclass(frozen=True)
class FaultExample:
    task: str
    trial: int
    session: str
    operation: int
    cause: str
    text: str


@dataclass
class EndpointStats:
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
        }

    def as_json(self) -> dict[str, Any]:
        names = ("name", "method", "route", "impact", "trials_lost", "calls", "failure_rate")
        return {
            **{name: getattr(self, name) for name in names},
            "failures": len(self.faults),
            **{name: dict(counts) for name, counts in self.commonest.items()},
            "examples": [vars(example) for example in self.examples],
        }


class ToolSurface:
    def __init__(self, summary: RunSummary) -> None:
        self._endpoints: dict[str, EndpointStats] = {}
        results = {result.trial.session_id: result for result in summary.results if result.counts}
        operations = (
            OperationScore.objects.filter(operation__session__trial__run=summary.run)
            .order_by("operation__session_id", "operation__number")
            .values("cause", "findings", "recovery", *(f"operation__{name}" for name in _OPERATION))
        )
        for session_id, own in groupby(operations.iterator(), itemgetter("operation__session_id")):
            if result := results.get(session_id):
                self._add(result, [{key.removeprefix("operation__"): v for key, v in row.items()} for row in own])
        self.endpoints = sorted(
            self._endpoints.values(),
            key=lambda e: (-round(e.impact, 6), -e.causes["tool_surface"], -len(e.faults), -e.calls, str(e)),
        )
        self.troubled = [endpoint for endpoint in self.endpoints if endpoint.faults or endpoint.searches]
        self.sound = [endpoint for endpoint in self.endpoints if not (endpoint.faults or endpoint.searches)]
        transcripts = summary.run.trials.exclude(transcript=[]).values_list("transcript", flat=True)
        searches = (step for steps in transcripts.iterator(100) for step in steps if step["kind"] == "search")
        self.empty_discoveries = Counter(s.get("query", "") for s in searches if not s.get("results")).most_common(10)

    def _add(self, result: TrialResult, operations: list[dict[str, Any]]) -> None:
        """
        Count one trial's operations. If the trial failed, find its most serious cause that the agent did not recover
        from, and share that cause's BLAME among the endpoints where it occurred.
        """
        suspects: dict[str, dict[str, EndpointStats]] = {}
        for operation in operations:
            exchange = interpret(RecordedRequest(*itemgetter(*_REQUEST)(operation)))
            stats = EndpointStats(operation["method"], exchange.route, exchange.name)
            endpoint = self._endpoints.setdefault(exchange.name, stats)
            _count(endpoint, result, operation, exchange)
            if operation["cause"] and operation["recovery"] != OperationScore.Recovery.RECOVERED:
                suspects.setdefault(operation["cause"], {})[str(endpoint)] = endpoint
        if not result.passed and (cause := next((cause for cause in BLAME if cause in suspects), None)):
            for endpoint in suspects[cause].values():
                endpoint.impact += BLAME[cause] / len(suspects[cause])
                endpoint.trials_lost += 1

    def as_json(self) -> dict[str, Any]:
        endpoints = [endpoint.as_json() for endpoint in self.endpoints]
        return {"endpoints": endpoints, "empty_discoveries": dict(self.empty_discoveries)}


def _count(endpoint: EndpointStats, result: TrialResult, operation: dict[str, Any], exchange: Exchange) -> None:
    endpoint.calls += 1
    for finding in operation["findings"]:
        if finding["kind"] in ("ignored_field", "ignored_filter"):
            endpoint.ignored.update(finding["fields"])
        elif finding["kind"] == "empty_search":
            asked = "&".join(f"{name}={value}" for name, given in exchange.filters for _, value in leaves(given))
            endpoint.searches[asked or operation["path"]] += 1
        elif finding["kind"] in _ERRORS:
            endpoint.errors[finding["text"]] += 1
    if cause := operation["cause"]:
        endpoint.causes[cause] += 1
        text = " ".join(finding["text"] for finding in operation["findings"][:2])
        where = (result.task, result.trial.number, str(operation["session_id"]), operation["number"])
        endpoint.faults.append(FaultExample(*where, cause, text))
