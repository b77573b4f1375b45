"""Judge each operation: its verdict, the cause and evidence of a mistake, its share of the score, and its impact."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from cowscore_django.protocols.failures import recoveries
from cowscore_django.scoring.diagnosis.findings import Finding, dropped_write, finding, ignored_filter, refusals
from cowscore_django.scoring.diagnosis.ignored_fields import ignored_fields
from cowscore_django.scoring.diagnosis.ignored_filters import contradicted, misleading
from cowscore_django.scoring.diagnosis.mistakes import agent_chose_wrong_value, mistakes
from cowscore_django.scoring.diagnosis.needed_steps import counterparts, preparations, sent
from cowscore_django.scoring.inputs.attempt import Step
from cowscore_django.scoring.inputs.outcome import Row
from cowscore_django.scoring.matching.comparison import OutcomeComparison
from cowscore_django.scoring.matching.items import Item, mean

_OUTWARD = frozenset({"email", "file", "http", "message"})  # the effects that can be the point of a request
_IDLE = ("no_change", "dropped_redirect", "undone", "ignored_field")  # the findings that explain waste
_HARMLESS = (
    "constraint",
    "empty_search",
    "repeated_read",
)  # in a right attempt, if the reference has them too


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
        self.tolerated: set[int] = set()  # operations that count neither for efficiency nor against it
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
        self._spare_needed_steps()
        self._note_ignored_filters()
        for violation in comparison.order_violations:
            judgement = self.judgements[violation.operation]
            text = f'It did "{violation.expectation}" before "{violation.after}" was done.'
            judgement.findings.append(finding("order", text, expectation=violation.expectation, after=violation.after))
            judgement.cause = judgement.cause or "logic"
        self._note_repeats()
        self._drop_shared_findings()

    @cached_property
    def _counterparts(self) -> dict[int, Step]:
        reference = self.comparison.reference
        return counterparts(self.outcome, reference) if reference else {}

    @cached_property
    def _sent_before(self) -> set[str]:
        return set(map(sent, self._counterparts.values()))

    def _spare_needed_steps(self) -> None:
        """A step that the task cannot be done without is no waste, although nothing of it is in the outcome."""
        wasted = [step for step in self.outcome.steps if self.judgements[step.number].verdict == "wasted"]
        needed = preparations(self.comparison) if wasted else set()
        last_change = max(self.outcome.moved, default=0)
        for step in wasted:
            number, judgement = step.number, self.judgements[step.number]
            # In a failed attempt, a step that led nowhere may be the fault: a deletion that was never confirmed.
            led_on = self.comparison.passed or number < last_change
            if number not in needed and not (led_on and self._done_as_in_reference(step)):
                continue
            acted = number in self.outcome.moved or not _OUTWARD.isdisjoint(step.effects)
            judgement.verdict, judgement.cause = "helpful" if acted else "read", ""
            judgement.findings = [found for found in judgement.findings if found["kind"] not in _IDLE]
            if number in self.outcome.moved:
                self.tolerated.discard(number)
            else:
                self.tolerated.add(number)

    def _done_as_in_reference(self, step: Step) -> bool:
        """
        Whether the reference has this step, and the host ignored the same fields there. A reference can itself be a
        victim of an ignored field, so that excuses nothing while an expectation is not met.
        """
        twin = self._counterparts.get(step.number)
        findings = self.judgements[step.number].findings
        ignored = {name for found in findings if found["kind"] == "ignored_field" for name in found["fields"]}
        if twin is None or not ignored:
            return twin is not None
        met = all(result.met for result in self.comparison.expectations)
        return met and ignored.issubset(ignored_fields(twin, self.outcome.layouts))

    def _drop_shared_findings(self) -> None:
        """What the reference did too is no finding, so that a copy of it has none."""
        kinds = ("ignored_field", *(_HARMLESS if self.comparison.passed else ()))
        for step in self.outcome.steps:
            judgement = self.judgements[step.number]
            if judgement.verdict in ("helpful", "read") and judgement.has(*kinds) and self._done_as_in_reference(step):
                judgement.findings = [found for found in judgement.findings if found["kind"] not in kinds]
                if not judgement.has("ignored_filter"):
                    judgement.cause = "logic" if judgement.has("order") else ""

    def _note_ignored_filters(self) -> None:
        """The read takes the blame for the writes that it misled. They stay harmful, with no cause of their own."""
        misled_by = misleading(self.outcome.steps, self._blamed)
        for step in self.outcome.steps:
            judgement = self.judgements[step.number]
            if judgement.verdict != "read" or step.exchange.is_write:
                continue
            names, misled = misled_by.get(step.number) or (contradicted(step), [])
            twin = self._counterparts.get(step.number) if names and self.comparison.passed else None
            if names and not (twin and twin.exchange.filters == step.exchange.filters):
                judgement.cause = "tool_surface"
                judgement.findings.append(ignored_filter(names, misled))
                for number in misled:
                    self.judgements[number].cause = ""

    def _judge_change(self, step: Step, judgement: Judgement, rows: list[Row]) -> None:
        """For an operation that changed something that is scored."""
        blamed = self._blamed.get(step.number, [])
        if blamed:
            judgement.verdict, judgement.cause = "harmful", "logic"
            judgement.harm = sum(item.layout.weight for item in blamed)
            judgement.findings += mistakes(blamed)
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
            item.state == "wrong" and not agent_chose_wrong_value(step, item, ignored) for item in blamed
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
        elif step.safe or (not wrote and (not step.method or not exchange.is_write or self._meant_unscored_row(step))):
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
            if _OUTWARD.isdisjoint(step.effects) and not self._set_unscored_field(step):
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
        # What the host ignored in a copy of the reference's request, it ignored there too.
        is_a_copy = self.comparison.passed and step.number in self._counterparts and sent(step) in self._sent_before
        names = ignored_fields(step, self.outcome.layouts) if step.method and not is_a_copy else []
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
            judgement, fingerprint = self.judgements[step.number], step.exchange.fingerprint
            if step.number in unsuccessful:
                if (first := failed.setdefault(fingerprint, step.number)) != step.number:
                    text = f"It repeats operation {first}, which had failed."
                    judgement.findings.append(finding("repeated_request", text, of=first))
            elif judgement.verdict != "read" or step.exchange.is_write or (step.sets_cookie and not step.safe):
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
