"""One attempt against one reference, the task's expectations, or both."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from cowscore_django.rows.net import identity
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.goal import Breach, Goal
from cowscore_django.scoring.inputs.outcome import Outcome
from cowscore_django.scoring.matching.by_expectation import ExpectationMatcher, ExpectationResult, OrderViolation
from cowscore_django.scoring.matching.by_reference import reference_items
from cowscore_django.scoring.matching.effects import EffectFault, effect_faults
from cowscore_django.scoring.matching.figures import Figures, running
from cowscore_django.scoring.matching.items import Item
from cowscore_django.scoring.matching.mail import MailResult, match_mail
from cowscore_django.scoring.matching.moved_links import with_moves_as_in
from cowscore_django.scoring.matching.pairs import pair
from cowscore_django.scoring.matching.rebasing import rebased
from cowscore_django.scoring.matching.tolerance import Tolerance, unasked_items
from cowscore_django.scoring.values.comparer import RowComparer


@dataclass(frozen=True)
class OutcomeComparison:
    goal: Goal
    agent: Outcome
    reference: Outcome | None
    items: list[Item]
    expectations: list[ExpectationResult]
    order_violations: list[OrderViolation]
    running: list[Figures]  # at the start, and after each operation
    comparer: RowComparer | None = None  # against the reference
    effect_faults: Sequence[EffectFault] = ()
    excused: Sequence[tuple[str, str, str]] = ()  # beside values: a table, a column or "", and the rule
    emails: Sequence[MailResult] = ()
    breaches: Sequence[Breach] = ()

    @property
    def figures(self) -> Figures:
        return self.running[-1]

    @property
    def passed(self) -> bool:
        answered = self.goal.answer is None or self.goal.answer.ok
        faults = self.order_violations or self.effect_faults or self.breaches
        return self.figures.right and answered and not faults and all(r.met for r in self.expectations)


def compare(agent: Outcome, reference: Outcome | None, goal: Goal) -> OutcomeComparison:
    excused: list[tuple[str, str, str]] = []
    if reference:
        agent, reference = with_moves_as_in(agent, reference), with_moves_as_in(reference, agent)
    if reference and excuses.OTHER_KEYS not in agent.layouts.rules.off:
        reference, columns = rebased(reference, agent)
        excused += [(table, name, excuses.OTHER_KEYS) for table, name in columns]
    tolerance = Tolerance(agent, goal.allow)
    if goal.leaves_rows_to_checks:
        tolerance.free.update(agent.rows)
        excused += dict.fromkeys((row.layout.name, "", excuses.CHECKED) for row in agent.rows if row.action)
    elif goal.expectations and not reference:
        # What the host's triggers wrote is never extra. An expected write cannot be made without it, and an
        # unexpected write is counted as extra already.
        tolerance.free.update(row for row in agent.rows if all(version.derived for version in row.versions))
    matcher = ExpectationMatcher(agent, goal.expectations, tolerance)
    comparer = pair(reference, agent) if reference else None
    items, done = reference_items(comparer, tolerance) if comparer else ([], [])
    excused += [(row.layout.name, "", excuses.ALREADY_DONE) for row in done]
    needless = {version.step.number for row in done for version in row.versions}
    faults = effect_faults(reference, agent, comparer.key_pairs, needless) if reference and comparer else []
    allowed = {mail.operation for mail in goal.sent} - {mail.operation for mail in goal.sent if not mail.allowed}
    faults = [fault for fault in faults if not (fault.kind == "email" and fault.operation in allowed)]
    emails, breaches = match_mail(goal, agent)
    claimed = matcher.claimed
    for item in items:
        for row in item.rows:
            claimed.setdefault(row, set()).add(item.action)
    items += _merge_duplicates(items, [item for result in matcher.results for item in result.items])
    items += unasked_items(agent, claimed, tolerance)

    # A row beyond a `count` is extra, even where `allow` tolerates others of its kind.
    counted = {row for item in items if item.state == "extra" for row in item.rows}
    for surplus in (item for result in matcher.results for item in result.surplus):
        if counted.isdisjoint(surplus.rows):
            history = [(number, None if similarity is None else 0.0) for number, similarity in surplus.history]
            items.append(Item("unasked", surplus.layout, surplus.action, surplus.key, surplus.rows, history))
            items[-1].blamed = surplus.helped
    figures = running(items, [step.number for step in agent.attempt.steps])
    order, breaches = matcher.order_violations(emails), [*goal.breaches, *breaches]
    return OutcomeComparison(
        goal, agent, reference, items, matcher.results, order, figures, comparer, faults, excused, emails, breaches
    )


def _merge_duplicates(referenced: list[Item], expected: list[Item]) -> list[Item]:
    """
    Return the expectations' items that the reference does not cover. A row that both ask for counts once, with the
    worse result: if only the expectation fails it, the reference's item is removed from `referenced`.
    """
    if not referenced or not expected:
        return expected
    by_row = {_row_and_action(item): item for item in referenced if item.key}
    absent = Counter(item.layout.name for item in referenced if not item.key)
    kept = []
    for item in expected:
        duplicate = by_row.get(_row_and_action(item)) if item.key else None
        if not item.key and absent[item.layout.name]:
            absent[item.layout.name] -= 1
        elif duplicate is None:
            kept.append(item)
        elif duplicate.state == "matched" and item.state in ("wrong", "missing"):
            referenced.remove(by_row.pop(_row_and_action(item)))
            kept.append(item)
    return kept


def _row_and_action(item: Item) -> Hashable:
    return identity(item.layout.name, item.key), item.action
