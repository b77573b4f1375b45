"""Judge each operation: its verdict, the cause and evidence of a mistake, its share of the score, and its impact."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from cowscore_django.protocols.failures import recoveries
from cowscore_django.scoring.diagnosis.findings import Finding, dropped_write, finding, refusals
from cowscore_django.scoring.diagnosis.ignored_fields import ignored_fields
from cowscore_django.scoring.inputs.attempt import Step, words
from cowscore_django.scoring.inputs.outcome import Row
from cowscore_django.scoring.matching.comparison import OutcomeComparison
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
    def __init__(self, comparison: OutcomeComparison) -> None:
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
                findings=list(refusals(step)),
                rows=len(rows),
                users=len(owners(rows)),
                weighted=sum(row.layout.weight for row in rows),
            )
            if rows:
                self._judge_change(step, judgement, rows)
            else:
                self._judge_no_change(step, judgement, steps[index + 1] if index + 1 < len(steps) else None)
        for violation in comparison.order_violations:
            judgement = self.judgements[violation.operation]
            text = f'It did "{violation.expectation}" before "{violation.after}" was done.'
            judgement.findings.append(finding("order", text, expectation=violation.expectation, after=violation.after))
            judgement.cause = judgement.cause or "logic"
        self._note_repeats()

    def _judge_change(self, step: Step, judgement: Judgement, rows: list[Row]) -> None:
        """For an operation that changed something that is scored."""
        blamed = self._blamed.get(step.number, [])
        if blamed:
            judgement.verdict, judgement.cause = "harmful", "logic"
            judgement.harm = sum(item.layout.weight for item in blamed)
            judgement.findings += _mistakes(blamed)
        elif step.number in self._helped:
            judgement.verdict = "helpful"
        else:
            judgement.verdict = "wasted"
            self._explain_waste(step, judgement, rows)
        if step.refused:  # it failed half-way, and the host kept that half
            judgement.cause = "tool_surface" if step.exchange.crashed or blamed else "interface"
            return
        ignored = self._note_ignored_fields(step, judgement)
        # The host is to blame only if the agent wrote nothing wrong of its own accord.
        if ignored and all(
            item.state == "wrong" and not _agent_chose_wrong_value(step, item, ignored) for item in blamed
        ):
            judgement.cause = "tool_surface"

    def _explain_waste(self, step: Step, judgement: Judgement, rows: list[Row]) -> None:
        """A change that neither helped nor harmed was either tolerated by the task, or undone later."""
        places = [(row.versions, bisect_left(row.versions, step.number, key=lambda v: v.step.number)) for row in rows]
        later = [then.step.number for versions, i in places if versions[i].action for then in versions[i + 1 : i + 2]]
        if all(row.action and row not in self._accounted for row in rows):
            self.tolerated.add(step.number)
        elif later:
            judgement.cause = "logic"
            judgement.findings.append(finding("undone", f"Operation {min(later)} took it back.", by=min(later)))
        elif any(row.action and not row.existed for row in rows):  # it set a field that the task leaves free
            self.tolerated.add(step.number)

    def _judge_no_change(self, step: Step, judgement: Judgement, following: Step | None) -> None:
        """
        Fill in `judgement` for an operation that changed nothing that is scored.

        It is "rejected" if a policy undid it, "failed" if the host refused it, and "wasted" if it was a write without
        effect. A read keeps the default verdict. `following` is the next operation: a write that was redirected is not
        wasted if `following` sends it again.
        """
        exchange, wrote = step.exchange, step.number in self.outcome.wrote
        if step.rejected_by is not None:
            judgement.verdict, judgement.cause = "rejected", "logic"
        elif step.refused:
            judgement.verdict, judgement.cause = "failed", "tool_surface" if step.exchange.crashed else "interface"
        elif step.safe or (not wrote and (not step.method or exchange.is_read or self._meant_unscored_row(step))):
            if exchange.found_nothing:
                judgement.findings.append(finding("empty_search", "It found nothing."))
        elif not wrote and exchange.is_3xx:
            if dropped := dropped_write(step, following):
                judgement.verdict, judgement.cause = "wasted", "tool_surface"
                judgement.findings.append(dropped)
        elif not wrote and exchange.shows_page:
            judgement.verdict, judgement.cause = "wasted", "interface"
            text = "It answered 200 with a page and changed nothing, as a form does that has errors or asks to confirm."
            judgement.findings.append(finding("no_change", text))
        else:
            judgement.verdict = "wasted"
            if {"email", "file", "http", "message"}.isdisjoint(step.effects) and not self._set_unscored_field(step):
                said = f"It answered {step.status} and changed nothing." if step.method else "It changed nothing."
                judgement.findings.append(finding("no_change", said))
                # If the host dropped no field, the agent asked for a value that the row had already.
                misled = self._note_ignored_fields(step, judgement) or not (wrote or exchange.arguments)
                judgement.cause = "tool_surface" if misled else "logic"

    def _meant_unscored_row(self, step: Step) -> bool:
        """
        Whether the request was meant to add or delete a row that is not scored. Tables that reads also write to do
        not count, because they are logs of every request.
        """
        reads = self.outcome.written_by_reads
        # A row that an edit's background task adds is an activity log, and not what the edit was for.
        own = [c for c in step.changes if not (c.origin and step.exchange.is_edit)]
        return not step.exchange.moved_permanently and any(c.action != "update" and c.table not in reads for c in own)

    def _set_unscored_field(self, step: Step) -> bool:
        """Whether the request named, and changed, a column that is not scored."""
        layouts = self.outcome.layouts
        return any(
            step.mentions_field(name) and name not in layouts[change.table].traits.automatic
            for change in step.changes
            if change.action == "update"
            for name in layouts[change.table].skipped.intersection(change.after)
        )

    def _note_ignored_fields(self, step: Step, judgement: Judgement) -> list[str]:
        names = ignored_fields(step, self.outcome.layouts) if step.method else []
        if names:
            text = f"The host accepted {', '.join(names)} and wrote {'it' if len(names) == 1 else 'them'} nowhere."
            judgement.findings.append(finding("ignored_field", text, fields=names))
        return names

    def _note_repeats(self) -> None:
        steps = self.outcome.attempt.steps
        unsuccessful = {
            step.number for step in steps if step.refused or self.judgements[step.number].has("dropped_redirect")
        }
        for number, recovery in recoveries(self.outcome.attempt.exchanges, unsuccessful).items():
            made_good = recovery == "gave_up" and self.comparison.passed
            self.judgements[number].recovery = "recovered" if made_good else recovery
        failed: dict[object, int] = {}
        read: dict[object, int] = {}
        for step in steps:
            judgement, fingerprint = self.judgements[step.number], step.exchange.request.fingerprint
            if step.number in unsuccessful:
                if (first := failed.setdefault(fingerprint, step.number)) != step.number:
                    text = f"It repeats operation {first}, which had failed."
                    judgement.findings.append(finding("repeated_request", text, of=first))
            elif judgement.verdict != "read":
                read.clear()
            elif step.method and (first := read.setdefault(fingerprint, step.number)) != step.number:
                text = f"It repeats operation {first}, with nothing written since."
                judgement.findings.append(finding("repeated_read", text, of=first))


def owners(rows: Iterable[Row]) -> set[str]:
    """The users that the rows point at, before or after the change. Columns such as `updated_by` do not count."""
    found: set[str | None] = set()
    for row in rows:
        if users := [name for name in row.layout.traits.users if name not in row.layout.stamps]:
            image = row.image
            found.update(values.get(name) for values in (image.values, image.changed, row.key) for name in users)
    return {user for user in found if user}


def wrong_fields(item: Item) -> list[str]:
    lookups = [check.lookup for check in item.checks if not check.ok]
    return lookups + [item.layout.field(name) for name, score in item.column_scores.items() if score < 1]


def _agent_chose_wrong_value(step: Step, item: Item, ignored: list[str]) -> bool:
    """Whether a wrong value is one that the request gave, in a field that the host did take."""
    dropped = words(" ".join(ignored))
    return any(step.mentions_field(name) and dropped.isdisjoint(words(name)) for name in wrong_fields(item))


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
