"""What the review page says of a dry run or a refusal: each conflict in names, with a way forward."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from cowscore_django.admin.review.sheet import ReviewSheet
from cowscore_django.host.models import model_for_label, table_name
from cowscore_django.promotion.results import Clash, Promotion, numbered

_MOST_SHOWN = 200

# What makes the same work promotable. Where there is nothing, it can only be left out or done again.
_REMEDIES = {
    "changed": "To let the agent’s change through, put the earlier value back in the app and check again.",
    "gone": "If the app can restore what was deleted, do that and check again.",
    "referenced": "Move or delete what now refers to it, and check again.",
    "unique": "If the app lets you change the other one’s value, do that and check again.",
    "cycle": "If the other move can be undone in the app, do that and check again.",
    "check": "Put right what this says in the app, and check again.",
    "host": "If the app’s reason can be put right, do that and check again.",
    "effect": "Put right what this says, and check again.",
    "differs": "You can accept this once the other conflicts are gone.",
}
_NO_REMEDY = "This cannot be written as it stands."


@dataclass(frozen=True)
class ConflictCard:
    operations: list[int]
    sentence: str
    headings: tuple[str, ...]
    values: list[tuple[str, list[Any]]]  # a field, and its value under each heading
    remedy: str


@dataclass(frozen=True)
class Alternative:
    """Another choice of operations, as the value of a button."""

    numbers: str
    words: str


class Findings:
    def __init__(self, sheet: ReviewSheet, promotion: Promotion) -> None:
        self.promotion, self._sheet = promotion, sheet
        self._words = sheet.words
        self._chosen = sheet.offered.intersection(promotion.operations)
        conflicts = promotion.conflicts
        self.acceptable = bool(conflicts and promotion.digest) and all(c.kind == "differs" for c in conflicts)
        self.unlisted = max(0, len(conflicts) - _MOST_SHOWN)

    @cached_property
    def conflicts(self) -> list[ConflictCard]:
        """A second yes covers every difference, so then none is left off."""
        conflicts = self.promotion.conflicts
        groups: dict[object, list[Clash]] = {}
        for place, clash in enumerate(conflicts if self.acceptable else conflicts[:_MOST_SHOWN]):
            row = (clash.kind, clash.table, str(clash.key)) if clash.column and clash.key else place
            groups.setdefault(row, []).append(clash)
        return [self._card(clashes) for clashes in groups.values()]

    @property
    def warnings(self) -> list[str]:
        return [self._words.prose(warning) for warning in self.promotion.warnings]

    @property
    def missing(self) -> list[str]:
        return [self._words.prose(str(need)) for need in self.promotion.missing]

    @property
    def with_needs(self) -> Alternative:
        lacking = {need.needs for need in self.promotion.missing} - self._chosen
        return Alternative(_listed(self._chosen | lacking), numbered(lacking))

    @cached_property
    def without_conflicts(self) -> Alternative | None:
        """The choice less the operations in conflict, and less those that need them. None if that leaves nothing."""
        out = {number for clash in self.promotion.conflicts for number in clash.operations} & self._chosen
        for number in sorted(self._chosen):  # an operation needs only earlier ones
            if any(need.needs in out for need in self._sheet.needs.get(number, ())):
                out.add(number)
        return Alternative(_listed(self._chosen - out), numbered(out)) if out and self._chosen - out else None

    @property
    def unattributed(self) -> bool:
        """Whether trying fewer operations could show which of them is in conflict."""
        return len(self._chosen) > 1 and not any(clash.operations for clash in self.promotion.conflicts)

    @property
    def recomputed(self) -> list[tuple[str, str, Any, Any]]:
        found = []
        for each in self.promotion.recomputed[:_MOST_SHOWN]:
            model = model_for_label(each["model"])
            table = table_name(model) if model else each["model"]
            row = self._words.row(Clash("differs", "", table=table, key=each["key"]))
            found.append((row, self._words.field(table, each["field"]), each["was"], each["now"]))
        return found

    def _card(self, clashes: list[Clash]) -> ConflictCard:
        """One conflict, or those of several fields of one row."""
        first, words = clashes[0], self._words
        differs = first.kind == "differs"
        if first.column:
            columns = {c.column: [c.before, c.agent, c.production][differs:] for c in clashes}
        else:  # a whole row or effect, which one of the outcomes may lack
            sides = [first.agent, first.production]
            names = dict.fromkeys(name for side in sides if isinstance(side, dict) for name in side)
            filled = [name for name in names if any(side and side.get(name) not in (None, "", []) for side in sides)]
            columns = {name: [side.get(name) if side else "—" for side in sides] for name in filled}
            columns = {name: values for name, values in columns.items() if values[0] != values[1]}
        several = "would come out differently" if differs else "has since been changed"
        return ConflictCard(
            sorted({number for clash in clashes for number in clash.operations}),
            words.sentence(first) if len(clashes) == 1 else f"{words.row(first)} {several}.",
            ("In the session", "If promoted now") if differs else ("Before", "The agent’s", "Now"),
            [
                (words.field(first.table, column), [words.value(first.table, column, value) for value in values])
                for column, values in columns.items()
            ],
            "" if self.acceptable else _REMEDIES.get(first.kind, _NO_REMEDY),
        )


def _listed(numbers: set[int]) -> str:
    return ",".join(map(str, sorted(numbers)))
