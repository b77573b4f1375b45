"""Judge each operation: its verdict, the cause and evidence of a mistake, its share of the score, and its impact."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from cowscore_django.scoring.diagnosis import requests
from cowscore_django.scoring.diagnosis.requests import Finding, finding
from cowscore_django.scoring.diagnosis.traces import ignored_fields
from cowscore_django.scoring.inputs.attempt import Step, words
from cowscore_django.scoring.inputs.outcome import Row
from cowscore_django.scoring.matching.comparison import Comparison
from cowscore_django.scoring.matching.items import Item, mean

PAST = {"insert": "created", "update": "changed", "delete": "deleted"}


@dataclass
class Judgement:
    """The fields are those of `models.OperationScore`."""

    verdict: str = "read"
    cause: str = ""
    structure: float = 0
    content: float | None = None
    utility: float = 0
    running: float = 0
    findings: list[Finding] = field(default_factory=list)
    recovery: str = ""
    rows: int = 0
    users: int = 0
    weighted: float = 0
    harm: float = 0

    def has(self, *kinds: str) -> bool:
        return any(found["kind"] in kinds for found in self.findings)


class Judge:
    def __init__(self, comparison: Comparison) -> None:
        self.comparison, self.outcome = comparison, comparison.agent
        self.tolerated: set[int] = set()  # operations that only did what the task allows
        self._helped = {number for item in comparison.items for number in item.helped}
        self._accounted = {row for item in comparison.items if item.state for row in item.rows}
        self._blamed: dict[int, list[Item]] = defaultdict(list)
        last_written = defaultdict(list)
        for item in comparison.items:
            for number in item.blamed:
                self._blamed[number].append(item)
            if item.role != "unasked" and item.similarity is not None:
                last_written[item.last_operation].append(item.similarity)

        steps, figures = self.outcome.attempt.steps, comparison.running
        self.judgements: dict[int, Judgement] = {}
        for index, step in enumerate(steps):
            before, after, rows = figures[index], figures[index + 1], self.outcome.moved.get(step.number, [])
            judgement = self.judgements[step.number] = Judgement(
                structure=after.structure - before.structure,
                content=mean(last_written[step.number]) if step.number in last_written else None,
                utility=after.overall - before.overall,
                running=after.overall,
                findings=list(requests.refusals(step)),
                rows=len(rows),
                users=len(owners(rows)),
                weighted=sum(row.layout.weight for row in rows),
            )
            if rows:
                self._changed(step, judgement, rows)
            else:
                self._unchanged(step, judgement, steps[index + 1] if index + 1 < len(steps) else None)
        for disorder in comparison.disorders:
            judgement = self.judgements[disorder.operation]
            text = f'It did "{disorder.expectation}" before "{disorder.after}" was done.'
            judgement.findings.append(finding("order", text, expectation=disorder.expectation, after=disorder.after))
            judgement.cause = judgement.cause or "logic"
        self._repeats()

    def _changed(self, step: Step, judgement: Judgement, rows: list[Row]) -> None:
        blamed = self._blamed.get(step.number, [])
        if blamed:
            judgement.verdict, judgement.cause = "harmful", "logic"
            judgement.harm = sum(item.layout.weight for item in blamed)
            judgement.findings += _mistakes(blamed)
        elif step.number in self._helped:
            judgement.verdict = "helpful"
        else:
            judgement.verdict = "wasted"
            self._waste(step, judgement, rows)
        if step.refused:  # it failed half-way, and the host kept that half
            judgement.cause = "tool_surface" if step.status >= 500 or blamed else "interface"
            return
        ignored = self._ignored(step, judgement)
        # The host is to blame only if the agent wrote nothing wrong of its own accord.
        if ignored and all(item.state == "wrong" and not _chosen(step, item, ignored) for item in blamed):
            judgement.cause = "tool_surface"

    def _waste(self, step: Step, judgement: Judgement, rows: list[Row]) -> None:
        places = [(row.versions, bisect_left(row.versions, step.number, key=lambda v: v.step.number)) for row in rows]
        later = [then.step.number for versions, i in places if versions[i].action for then in versions[i + 1 : i + 2]]
        if all(row.action and row not in self._accounted for row in rows):
            self.tolerated.add(step.number)
        elif later:
            judgement.cause = "logic"
            judgement.findings.append(finding("undone", f"Operation {min(later)} took it back.", by=min(later)))
        elif any(row.action and not row.existed for row in rows):  # it set a field that the task leaves free
            self.tolerated.add(step.number)

    def _unchanged(self, step: Step, judgement: Judgement, following: Step | None) -> None:
        wrote = step.number in self.outcome.wrote
        if step.rejected_by is not None:
            judgement.verdict, judgement.cause = "rejected", "logic"
        elif step.refused:
            judgement.verdict, judgement.cause = "failed", "tool_surface" if step.status >= 500 else "interface"
        elif step.safe or (not wrote and (not step.method or requests.only_asks(step) or self._unscored_work(step))):
            if requests.found_nothing(step):
                judgement.findings.append(finding("empty_search", "It found nothing."))
        elif not wrote and 300 <= step.status < 400:
            if dropped := requests.dropped_write(step, following):
                judgement.verdict, judgement.cause = "wasted", "tool_surface"
                judgement.findings.append(dropped)
        elif not wrote and step.html and step.status == 200:
            judgement.verdict, judgement.cause = "wasted", "interface"
            text = "It answered 200 with a page and changed nothing, as a form does that has errors or asks to confirm."
            judgement.findings.append(finding("no_change", text))
        else:
            judgement.verdict = "wasted"
            if {"email", "file", "http"}.isdisjoint(step.effects) and not self._set_unscored(step):
                said = f"It answered {step.status} and changed nothing." if step.method else "It changed nothing."
                judgement.findings.append(finding("no_change", said))
                # Asking for what was so already is the agent's doing.
                misled = self._ignored(step, judgement) or not (wrote or step.body)
                judgement.cause = "tool_surface" if misled else "logic"

    def _unscored_work(self, step: Step) -> bool:
        """Whether the point of the request was a row that is not scored, rather than a log of every request."""
        reads = self.outcome.written_by_reads
        # The point of an edit is never a row that one of its tasks adds: that is its activity log.
        own = [c for c in step.changes if not (c.origin and step.method in ("PATCH", "PUT"))]
        return step.status != 301 and any(c.action != "update" and c.table not in reads for c in own)

    def _set_unscored(self, step: Step) -> bool:
        layouts = self.outcome.layouts
        return any(
            step.names(name) and name not in layouts[change.table].traits.automatic
            for change in step.changes
            if change.action == "update"
            for name in layouts[change.table].skipped.intersection(change.after)
        )

    def _ignored(self, step: Step, judgement: Judgement) -> list[str]:
        names = ignored_fields(step, self.outcome.layouts) if step.method else []
        if names:
            text = f"The host accepted {', '.join(names)} and wrote {'it' if len(names) == 1 else 'them'} nowhere."
            judgement.findings.append(finding("ignored_field", text, fields=names))
        return names

    def _repeats(self) -> None:
        steps = self.outcome.attempt.steps
        stumbled = {
            step.number for step in steps if step.refused or self.judgements[step.number].has("dropped_redirect")
        }
        for number, recovery in requests.recoveries(steps, stumbled).items():
            made_good = recovery == "gave_up" and self.comparison.passed
            self.judgements[number].recovery = "recovered" if made_good else recovery
        failed: dict[object, int] = {}
        read: dict[object, int] = {}
        for step in steps:
            judgement = self.judgements[step.number]
            if step.number in stumbled:
                if (first := failed.setdefault(requests.same_request(step), step.number)) != step.number:
                    text = f"It repeats operation {first}, which had failed."
                    judgement.findings.append(finding("repeated_request", text, of=first))
            elif judgement.verdict != "read":
                read.clear()
            elif step.method and (first := read.setdefault(requests.same_request(step), step.number)) != step.number:
                text = f"It repeats operation {first}, with nothing written since."
                judgement.findings.append(finding("repeated_read", text, of=first))


def owners(rows: Iterable[Row]) -> set[str]:
    """The users that rows belong to: those they point at, before or after, other than as the last to save them."""
    found: set[str | None] = set()
    for row in rows:
        if users := [name for name in row.layout.traits.users if name not in row.layout.stamps]:
            image = row.image
            found.update(values.get(name) for values in (image.values, image.changed, row.key) for name in users)
    return {user for user in found if user}


def wrong_fields(item: Item) -> list[str]:
    lookups = [check.lookup for check in item.checks if not check.ok]
    return lookups + [item.layout.field(name) for name, mark in item.marks.items() if mark < 1]


def _chosen(step: Step, item: Item, ignored: list[str]) -> bool:
    """Whether a wrong value is one that the request gave, in a field that the host did take."""
    dropped = words(" ".join(ignored))
    return any(step.names(name) and dropped.isdisjoint(words(name)) for name in wrong_fields(item))


def _mistakes(items: list[Item]) -> list[Finding]:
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
