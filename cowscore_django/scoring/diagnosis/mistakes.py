"""Findings about the rows that an operation left wrong or extra."""

from collections import Counter

from cowscore_django.scoring.diagnosis.findings import Finding, finding
from cowscore_django.scoring.inputs.attempt import Step, words
from cowscore_django.scoring.matching.items import Item

PAST = {"insert": "created", "update": "changed", "delete": "deleted"}


def wrong_fields(item: Item) -> list[str]:
    lookups = [check.lookup for check in item.checks if not check.ok]
    return lookups + [item.layout.field(name) for name, score in item.column_scores.items() if score < 1]


def agent_chose_wrong_value(step: Step, item: Item, ignored: list[str]) -> bool:
    """Whether a wrong value is one that the request gave, in a field that the host did take."""
    dropped = words(" ".join(ignored))
    return any(step.mentions_field(name) and dropped.isdisjoint(words(name)) for name in wrong_fields(item))


def mistakes(items: list[Item]) -> list[Finding]:
    found = []
    kinds = Counter((item.state, item.layout, item.action) for item in items)
    for (state, layout, action), count in kinds.items():
        model, rows = layout.table.label, f"{count} {layout.noun} row{'s' * (count != 1)}"
        if state == "extra":
            text = f"It {PAST[action]} {rows} that the task did not ask for."
            found.append(finding("extra_row", text, model=model, action=action, rows=count))
        else:
            alike = (item for item in items if item.layout is layout and item.state == state)
            fields = list(dict.fromkeys(name for item in alike for name in wrong_fields(item)))
            text = (
                f"It left {', '.join(fields)} wrong in {rows}." if fields else f"It undid {rows} that had been right."
            )
            found.append(finding("wrong_value", text, model=model, fields=fields, rows=count))
    return found
