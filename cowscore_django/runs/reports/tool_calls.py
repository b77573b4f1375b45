"""Tool calls in a transcript, with the operations that each of them caused."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

Operation = dict[str, Any]  # its columns, with the cause, findings and recovery of its score


@dataclass
class ToolCall:
    tool: str
    action: str  # of a tool that does several things
    error: str | None
    operations: list[Operation] = field(default_factory=list)
    recovered: bool = False  # a later call of the same tool and action succeeded, or the score saw a way round

    @property
    def cause(self) -> str:
        """The gravest among its operations. A tool that fails though its requests did not has itself to blame."""
        causes = {cause_of(operation) for operation in self.operations}
        if found := next((cause for cause in ("tool_surface", "interface", "logic") if cause in causes), ""):
            return found
        return "" if self.error is None else "tool_surface" if self.operations else "interface"


def cause_of(operation: Operation) -> str:
    """Behind a tool, the agent does not choose the address, so a wrong one is the tool's fault."""
    kinds = {finding["kind"] for finding in operation["findings"]}
    misdirected = "unknown_endpoint" in kinds and "forbidden" not in kinds  # else the call itself was the mistake
    return "tool_surface" if misdirected else str(operation["cause"])


def tool_calls(transcript: list[dict[str, Any]], operations: list[Operation]) -> list[ToolCall]:
    by_label: dict[str, list[Operation]] = {}
    for operation in operations:
        by_label.setdefault(operation["label"], []).append(operation)
    calls = list(_calls(transcript, by_label))
    worked: set[tuple[str, str]] = set()
    for call in reversed(calls):
        recoveries = {operation["recovery"] for operation in call.operations if operation["cause"]}
        call.recovered = (call.tool, call.action) in worked or recoveries == {"recovered"}
        worked.update([(call.tool, call.action)] if not call.cause else [])
    return calls


def _calls(transcript: list[dict[str, Any]], by_label: dict[str, list[Operation]]) -> Iterator[ToolCall]:
    for step in (step for step in transcript if step["kind"] == "tool" and step.get("tool")):
        error = step.get("text", "") if step.get("status") == "error" else None
        operations = by_label.pop(step["label"], []) if step.get("label") else []
        yield ToolCall(step["tool"], _action(step.get("arguments", "")), error, operations)


def _action(arguments: str) -> str:
    with suppress(ValueError, AttributeError):  # they may have been cut short, or be no object
        if isinstance(action := json.loads(arguments).get("action"), str):
            return action[:100]
    return ""
