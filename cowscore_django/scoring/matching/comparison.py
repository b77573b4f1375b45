"""One attempt against one reference, the task's expectations, or both."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass

from cowscore_django.rows.net import identity
from cowscore_django.scoring.equivalences.moves import in_terms_of
from cowscore_django.scoring.inputs.goal import Goal
from cowscore_django.scoring.inputs.outcome import Outcome
from cowscore_django.scoring.matching.by_expectation import Disorder, Reckoner, Reckoning
from cowscore_django.scoring.matching.by_reference import reference_items
from cowscore_django.scoring.matching.figures import Figures, running
from cowscore_django.scoring.matching.items import Item
from cowscore_django.scoring.matching.tolerance import Tolerance, unasked_items


@dataclass(frozen=True)
class Comparison:
    goal: Goal
    agent: Outcome
    reference: Outcome | None
    items: list[Item]
    reckonings: list[Reckoning]
    disorders: list[Disorder]
    running: list[Figures]  # at the start, and after each operation

    @property
    def figures(self) -> Figures:
        return self.running[-1]

    @property
    def passed(self) -> bool:
        answered = self.goal.answer is None or self.goal.answer.ok
        return self.figures.right and answered and not self.disorders and all(r.met for r in self.reckonings)


def compare(agent: Outcome, reference: Outcome | None, goal: Goal) -> Comparison:
    if reference:
        agent, reference = in_terms_of(agent, reference), in_terms_of(reference, agent)
    tolerance = Tolerance(agent, goal.allow)
    if goal.expectations and not reference:
        # Nobody can make an expected write without its triggers, and any other write is an extra by itself.
        tolerance.free.update(row for row in agent.rows if all(version.derived for version in row.versions))
    reckoner = Reckoner(agent, goal.expectations, tolerance)
    items = reference_items(reference, agent, tolerance) if reference else []
    claimed = reckoner.claimed
    for item in items:
        for row in item.rows:
            claimed.setdefault(row, set()).add(item.action)
    items += _beyond(items, [item for reckoning in reckoner.reckonings for item in reckoning.items])
    items += unasked_items(agent, claimed, tolerance)

    # A row beyond a `count` is extra, even where `allow` tolerates others of its kind.
    counted = {row for item in items if item.state == "extra" for row in item.rows}
    for surplus in (item for reckoning in reckoner.reckonings for item in reckoning.surplus):
        if counted.isdisjoint(surplus.rows):
            history = [(number, None if similarity is None else 0.0) for number, similarity in surplus.history]
            items.append(Item("unasked", surplus.layout, surplus.action, surplus.key, surplus.rows, history))
            items[-1].blamed = surplus.helped
    figures = running(items, [step.number for step in agent.attempt.steps])
    return Comparison(goal, agent, reference, items, reckoner.reckonings, reckoner.disorders(), figures)


def _beyond(referenced: list[Item], expected: list[Item]) -> list[Item]:
    """The expectations' items that say something new. A row that both ask for counts once, and as the worse."""
    if not referenced or not expected:
        return expected
    by_row = {_about(item): item for item in referenced if item.key}
    absent = Counter(item.layout.name for item in referenced if not item.key)
    kept = []
    for item in expected:
        twin = by_row.get(_about(item)) if item.key else None
        if not item.key and absent[item.layout.name]:
            absent[item.layout.name] -= 1
        elif twin is None:
            kept.append(item)
        elif twin.state == "matched" and item.state in ("wrong", "missing"):
            referenced.remove(by_row.pop(_about(item)))
            kept.append(item)
    return kept


def _about(item: Item) -> Hashable:
    return identity(item.layout.name, item.key), item.action
