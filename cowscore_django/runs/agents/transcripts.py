"""Read the JSON lines that an agent wrote to the file at COWSCORE_TRANSCRIPT. Invalid lines are skipped."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cowscore_django.models import Operation
from cowscore_django.redaction import Masker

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
        if step.get("kind", "usage") != "usage" and len(transcript.steps) < STEPS:
            transcript.steps.append(_step(masker.data(step), masker))
    return transcript


def _step(step: dict[str, Any], masker: Masker) -> dict[str, Any]:
    names = ("kind", "text", "query", "label", "method", "path", "status", "tool", "arguments")
    kept: dict[str, Any] = {name: masker.prose(str(step[name]))[:_TEXT_CHARACTERS] for name in names if name in step}
    if isinstance(step.get("results"), list):
        kept["results"] = [str(result)[:200] for result in step["results"][:20]]
    return kept


def interleave(steps: list[dict[str, Any]], operations: list[Operation]) -> list[dict[str, Any] | Operation]:
    """
    Merge a transcript with the journal, for display. A `request` step is replaced by the operation with the same label,
    preceded by any earlier operations that no step mentions. Operations left over go at the end.
    """
    merged: list[dict[str, Any] | Operation] = []
    rest = list(operations)
    for step in steps:
        labels = [operation.label for operation in rest] if step["kind"] == "request" and step.get("label") else []
        if step.get("label") in labels:
            count = labels.index(step["label"]) + 1
            merged += rest[:count]
            del rest[:count]
        else:
            merged.append(step)
    return merged + list(rest)
