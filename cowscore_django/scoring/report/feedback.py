"""A score in plain sentences: what went wrong, at which operation, and what would have been right."""

import re
from collections.abc import Iterator
from itertools import zip_longest
from typing import Any

from cowscore_django.scoring.diagnosis.mistakes import PAST
from cowscore_django.scoring.diagnosis.verdicts import Judgement
from cowscore_django.scoring.inputs.attempt import MASK
from cowscore_django.scoring.matching.by_expectation import ExpectationResult
from cowscore_django.scoring.matching.comparison import OutcomeComparison
from cowscore_django.scoring.matching.items import Item
from cowscore_django.scoring.report.texts import cut
from cowscore_django.scoring.report.wording import Wording

_MOST_ROWS = 8
_MOST_OPERATIONS = 6
_MOST_FIELDS = 5
_LONGEST = 80
_UNSAID = ("wrong_value", "extra_row", "repeated_read")  # left out: the lines about rows say it, or it is harmless
_LOOKUP = re.compile(r"(.+)__(i?(?:contains|startswith|endswith|regex)|[gl]te?|in|range|isnull|overlap|has_key)")
_NOT = "not "  # starts the name of a lookup that must not hold
_VERB = {"insert": "Create", "update": "Change", "delete": "Delete"}


def feedback(comparison: OutcomeComparison, judgements: dict[int, Judgement], wording: Wording) -> str:
    steps = {step.number: f"Operation {step.number} ({cut(str(step), 120)})" for step in comparison.agent.attempt.steps}
    lines = [_summary(comparison)]
    mistakes = [item for item in comparison.items if item.state in ("wrong", "extra")]
    mistakes.sort(key=lambda item: item.operation or 0)
    missing = [item for item in comparison.items if item.state == "missing"]
    for items, more in ((mistakes, "wrong or extra"), (missing, "missing")):
        lines += [_row(item, steps, wording) for item in items[:_MOST_ROWS]]
        if len(items) > _MOST_ROWS:
            lines.append(f"And {_count(len(items) - _MOST_ROWS, f'more {more} row')}.")
    lines += [f'"{r.expectation.name}": {describe_expectation(r)}' for r in comparison.expectations if r.surplus]
    lines += [f"Missing: {fault.text}." for fault in comparison.effect_faults if not fault.operation][:_MOST_ROWS]
    lines += [breach.text for breach in comparison.breaches if not breach.operation]
    if (answer := comparison.goal.answer) and not answer.ok:
        lines.append(f"{'The answer' if answer.given else 'There was no answer. It'} should {answer.expected}.")
    at_fault = {breach.operation for breach in comparison.breaches}
    found = sorted(_operations(judgements, steps, comparison.passed), key=lambda note: note[0] not in at_fault)
    notes = [text for _, text in found]
    lines += notes[:_MOST_OPERATIONS]
    if len(notes) > _MOST_OPERATIONS:
        lines.append(f"And {_count(len(notes) - _MOST_OPERATIONS, 'more operation')} with findings.")
    return "\n".join(" ".join(line.splitlines()) for line in lines)


def describe_expectation(result: ExpectationResult) -> str:
    """Such as `2 rows right, 1 missing.`"""
    states = [item.state for item in result.items]
    if result.surplus:
        fitting = states.count("matched") + len(result.surplus)
        return f"{_count(fitting, 'row')} fit, and at most {result.expectation.maximum} may."
    counts = [f"{states.count(state)} {state}" for state in ("wrong", "missing") if state in states]
    return ", ".join([f"{_count(states.count('matched'), 'row')} right", *counts]) + "."


def _summary(comparison: OutcomeComparison) -> str:
    figures = comparison.figures
    if comparison.passed:
        if comparison.goal.leaves_rows_to_checks:
            return "Passed: the task's checks hold."
        if comparison.emails and not figures.matched:
            return "Passed: what was sent is right, and nothing was changed that may not."
        if not figures.matched:
            return "Passed: nothing had to change, and nothing was changed that may not."
        rows = "the expected row is" if figures.matched == 1 else f"all {figures.matched} expected rows are"
        return f"Passed: {rows} right, and nothing is extra."
    faults = [f"{count} {name}" for name in ("wrong", "missing", "extra") if (count := getattr(figures, name))]
    kinds = [breach.kind for breach in comparison.breaches]
    if forbidden := kinds.count("forbidden"):
        faults.append(_count(forbidden, "forbidden operation"))
    if failed := kinds.count("failed_check"):
        faults.append(f"{_count(failed, 'check')} failed")
    if comparison.effect_faults or "wrong_effect" in kinds:
        faults.append("what was sent is wrong")
    if comparison.order_violations:
        faults.append("the order is wrong")
    if comparison.goal.answer and not comparison.goal.answer.ok:
        faults.append("the answer is wrong")
    right, expected = figures.matched - figures.wrong, figures.matched + figures.missing
    if comparison.goal.leaves_rows_to_checks:
        return f"Failed: {', '.join(faults)}."
    start = f"{right} of {_count(expected, 'expected row')} right" if expected else "no row had to change"
    return f"Failed: {start}; {', '.join(faults) or 'an expectation is not met'}."


def _row(item: Item, steps: dict[int, str], wording: Wording) -> str:
    name, step = wording.name(item), steps.get(item.operation or 0)
    fields = [entry for entry in wording.fields(item) if not entry["ok"]]
    if item.state == "extra":
        changes = _listed([_change(entry) for entry in fields])
        how = f" ({changes})" if item.action == "update" and changes else ""
        return f"{step} {PAST[item.action]} {name}{how}, which the task did not ask for."
    if item.state == "wrong":
        faults = _listed([_fault(entry) for entry in fields], "; ")
        return f"{step} left {name} wrong: {faults}." if item.blamed else f"Finish {name}: {faults}."
    fields = [entry for entry in fields if item.action != "insert" or not name.endswith(_quote(entry.get("expected")))]
    refused = [entry for entry in fields if entry["field"].startswith(_NOT)]
    values = _listed([f"{_place(entry)} = {_quote(entry.get('expected'))}" for entry in fields if entry not in refused])
    joint = " with " if item.action == "insert" else ": set "
    wanted = f"{joint}{values}" if values and not name.startswith("the link") else ""
    wanted += f"{';' if wanted else ':'} {_listed([_refusal(entry) for entry in refused], '; ')}" if refused else ""
    undone = f" {step} undid this." if step else ""
    return f"Missing: {_VERB[item.action].lower()} {name}{wanted}.{undone}"


def _change(entry: dict[str, Any]) -> str:
    before, after = _quote_both(entry.get("before"), entry.get("actual"))
    return f"{entry['field']} from {before} to {after}"


def _refusal(entry: dict[str, Any]) -> str:
    """For a lookup under `not`."""
    name, expected = entry["field"].removeprefix(_NOT), _quote(entry.get("expected"))
    if lookup := _LOOKUP.fullmatch(name):
        return f"{lookup[1]} should not meet {lookup[2]} {expected}"
    return f"{name} should not be {expected}"


def _place(entry: dict[str, Any]) -> str:
    return f"{entry['field']}.{entry['at']}" if "at" in entry else str(entry["field"])


def _fault(entry: dict[str, Any]) -> str:
    name, expected, actual = _place(entry), entry.get("expected"), entry.get("actual")
    if name.startswith(_NOT):
        return _refusal(entry)
    if MASK in (expected, actual):
        return f"{name} is not the expected value (a secret, so not shown)"
    if lookup := _LOOKUP.fullmatch(name):
        return f"{lookup[1]} is {_quote(actual)}, which fails {lookup[2]} {_quote(expected)}"
    expected, actual = _quote_both(expected, actual)
    if expected == actual:
        return f"{name} is not the expected one, though both read {actual}"
    stayed = "should have stayed" if "before" in entry and entry["before"] == entry.get("expected") else "should be"
    return f"{name} is {actual} and {stayed} {expected}"


def _operations(judgements: dict[int, Judgement], steps: dict[int, str], passed: bool) -> Iterator[tuple[int, str]]:
    last_help = max((number for number, judgement in judgements.items() if judgement.verdict == "helpful"), default=0)
    for number, judgement in judgements.items():
        quiet = (*_UNSAID, "empty_search") if passed or number < last_help else _UNSAID
        if texts := [found["text"] for found in judgement.findings if found["kind"] not in quiet]:
            after = (
                " It was not tried again." if judgement.recovery == "gave_up" and not judgement.has("forbidden") else ""
            )
            yield number, f"{steps[number]}: {' '.join(texts)}{after}"


def _listed(parts: list[str], joint: str = ", ") -> str:
    more = [f"and {len(parts) - _MOST_FIELDS} more"] if len(parts) > _MOST_FIELDS else []
    return joint.join([*parts[:_MOST_FIELDS], *more])


def _quote(text: str | None) -> str:
    return "empty" if not text else f'"{cut(text, _LONGEST)}"'


def _quote_both(one: str | None, other: str | None) -> tuple[str, str]:
    """Long texts are quoted from shortly before their first difference, or the cut could hide it."""
    shared = next((index for index, (a, b) in enumerate(zip_longest(one or "", other or "")) if a != b), 0)
    if one and other and shared > _LONGEST // 2:
        one, other = ("…" + text[shared - 20 :] for text in (one, other))
    return _quote(one), _quote(other)


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
