"""What `check` can tell about a task's `answer`: a lookup that matches too much, or a value that has gone stale."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from cowscore_django import journal
from cowscore_django.equality import prose
from cowscore_django.models import Session, Task
from cowscore_django.protocols.exchange import listed as results_in
from cowscore_django.protocols.messages import leaves
from cowscore_django.suites import entries, placeholders
from cowscore_django.suites.problems import brief

_ASKS_FOR_COUNT = re.compile(r"how many|number of|\bcount\b", re.IGNORECASE)
_LITERAL = ("exact", "iexact", "contains", "icontains", "mentions", "number")
_TOTALS = ("count", "total", "total_count", "totalCount", "total_results")


def loose_lookups(task: Task) -> Iterator[str]:
    answer = task.definition.get("answer")
    for name in ("contains", "icontains") if isinstance(answer, dict) else ():
        for text in (text for text in entries.listed(answer.get(name)) if re.search(r"\d|\$\{", text)):
            wider = f"1{text}" if re.match(r"\d|\$\{", text) else f"{text}1" if re.search(r"[\d}]$", text) else ""
            passes = f"also passes {brief(wider)}, and " if wider else ""
            yield (
                f"`{name}: {text}` {passes}fails a right answer that has Markdown inside it. Write `mentions`, or "
                "`number`."
            )


def contradictions(task: Task, idle: Session, replays: list[Session]) -> Iterator[str]:
    """A value written into `answer` that nothing in today's data bears out. `idle` has found the tasks's targets."""
    answer = task.definition.get("answer") or {}
    lookups = {"exact": answer} if isinstance(answer, str) else answer
    wanted = [text for name in _LITERAL for text in entries.listed(lookups.get(name))]
    wanted = [text for text in wanted if not any(placeholders.paths_in(text)) and not prose.mentions(task.prompt, text)]
    operations = [each for replay in replays for each in journal.read(replay)]
    exchanges = [each.operation.as_exchange() for each in operations]
    if any(isinstance(each.response.body, str) and each.is_read for each in exchanges):
        return  # a page, or an answer that was too long to keep: the value may be anywhere in it
    results = [each.result for each in exchanges]
    counts = {len(entry["rows"]) for entry in idle.frozen_task["expect"] if entry["rows"]}
    counts.update(count for result in results for count in _counts(result))
    for replay in replays:
        keys = {(c.table, c.action, *c.key.values()) for each in journal.read(replay) for c in each.changes}
        counts.update(Counter(key[:2] for key in keys).values())
    said = " | ".join(str(value) for result in results for _, value in leaves(result))
    only_reads = bool(exchanges) and not any(each.is_write for each in exchanges)
    advice = "Take it from a variable, so that it follows the data."
    for text in wanted:
        numbers = prose.numbers(text)
        if numbers and _ASKS_FOR_COUNT.search(task.prompt) and counts:
            if counts.isdisjoint(numbers) and _sums(results).isdisjoint(numbers):
                found = " or ".join(map(str, sorted(counts)[:5]))
                yield f"The answer should have {brief(text)}, but today's data gives {found}. {advice}"
        elif only_reads and not task.definition.get("forbid"):
            known = {*prose.tokens(said), *counts, *_sums(results), "yes", "no", "none"}
            if not known.issuperset(numbers or prose.tokens(text)):
                yield f"The answer should have {brief(text)}, which the reference's reads no longer return. {advice}"


def _counts(result: Any) -> list[int]:
    """How many rows a list has. Of another object, every whole number near its top."""
    if (rows := results_in(result)) is not None:
        totals = [result[name] for name in _TOTALS if isinstance(result, dict) and isinstance(result.get(name), int)]
        return totals or [len(rows)]
    if not isinstance(result, dict) or "id" in result:
        return [len(each) for each in result.values() if isinstance(each, list)] if isinstance(result, dict) else []
    return [value for _, value in leaves(result) if type(value) is int]


def _sums(results: list[Any]) -> set[Decimal]:
    """Each number field of a list's rows, added up."""
    found: set[Decimal] = set()
    for rows in filter(None, map(results_in, results)):
        sums: dict[str, Decimal] = {}
        for name, value in (item for row in rows if isinstance(row, dict) for item in row.items()):
            if type(value) in (int, float) and name != "id":
                sums[name] = sums.get(name, Decimal()) + Decimal(json.dumps(value))
        found.update(total for name, total in sums.items() if len({row.get(name) for row in rows}) > 1)
    return found
