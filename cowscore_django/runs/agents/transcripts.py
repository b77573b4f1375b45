"""Read the JSON lines that an agent wrote to the file at COWSCORE_TRANSCRIPT. Invalid lines are skipped."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cowscore_django.redaction import Masker

if TYPE_CHECKING:
    from cowscore_django.models import Operation

FILE_BYTES = 8 * 1024 * 1024
STEPS = 1000
_TEXT_CHARACTERS = 4000
_MAX_TOKENS = 10**12


@dataclass
class Transcript:
    steps: list[dict[str, Any]] = field(default_factory=list)
    tokens: dict[str, int] = field(default_factory=dict)


def read_transcript(path: Path, masker: Masker) -> Transcript:
    transcript = Transcript()
    if not path.is_file():
        return transcript
    with path.open("rb") as file:
        lines = file.read(FILE_BYTES).splitlines()
    for line in lines:
        try:
            step = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if not isinstance(step, dict):
            continue
        for name in ("input_tokens", "output_tokens"):
            if type(count := step.get(name)) is int and 0 <= count < _MAX_TOKENS:
                transcript.tokens[name] = transcript.tokens.get(name, 0) + count
        if len(transcript.steps) < STEPS:
            transcript.steps += clean_steps([step], masker)
    return transcript


def clean_steps(steps: list[Any], masker: Masker) -> list[dict[str, Any]]:
    """Masked, cut to size, and with only the keys that pages show."""
    kept = (step for step in steps[:STEPS] if isinstance(step, dict) and step.get("kind", "usage") != "usage")
    return [_step(masker.data(step), masker) for step in kept]


def within_a_body(steps: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """As many of the first steps as fit into a request, of which Django takes 2.5 MB unless told otherwise."""
    while len(json.dumps(steps)) > 1_500_000:
        steps = steps[: len(steps) * 3 // 4]
    return steps


def _step(step: dict[str, Any], masker: Masker) -> dict[str, Any]:
    names = ("kind", "text", "query", "label", "method", "path", "status", "tool", "arguments")
    kept: dict[str, Any] = {name: masker.prose(str(step[name]))[:_TEXT_CHARACTERS] for name in names if name in step}
    if isinstance(step.get("results"), list):
        kept["results"] = [str(result)[:200] for result in step["results"][:20]]
    return kept


def interleave(steps: list[dict[str, Any]], operations: list["Operation"]) -> list["dict[str, Any] | Operation"]:
    """
    Merge a transcript with the journal, for display. A `request` step is replaced by the operation with the same label,
    preceded by any earlier operations that no step mentions. A `tool` step is followed by its own. Operations left
    over go at the end.
    """
    merged: list[dict[str, Any] | Operation] = []
    rest = list(operations)
    for step in steps:
        labels = [operation.label for operation in rest] if step["kind"] == "request" and step.get("label") else []
        if step["kind"] == "tool":
            own = [
                index
                for index, operation in enumerate(rest)
                if operation.label and operation.label == step.get("label")
            ]
            first, end = (own[0], own[-1] + 1) if own else (0, 0)
            merged += [*rest[:first], step, *rest[first:end]]
            del rest[:end]
        elif step.get("label") in labels:
            count = labels.index(step["label"]) + 1
            merged += rest[:count]
            del rest[:count]
        else:
            merged.append(step)
    return merged + list(rest)
