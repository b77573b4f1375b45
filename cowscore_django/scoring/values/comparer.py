"""
Is this value right? Compare the columns of a reference's row with those of the agent's row.

Values are normalised first (see `normalise`), so that two sessions' new keys, times and users can be equal. Where they
still differ, the settings and the task may accept them (see `equality`), or they may earn partial credit.
"""

from collections.abc import Hashable
from typing import Any

from cowscore_django.equality import ask
from cowscore_django.rows.values import decode_all
from cowscore_django.scoring.assignment import assign
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.inputs.rules import Layout
from cowscore_django.scoring.values.differences import moved_by_same_amount, partial_credit, similarity_by_rule
from cowscore_django.scoring.values.normalise import DynamicValue, NewRowKey, Normalised, Normaliser

WHOLE_ROW = "(row)"  # stands in for the column names when a model's own comparator has compared the whole row
_MOST_ITEMS_TO_ASSIGN = 100


class RowComparer:
    """Whether two foreign keys are equal depends on which new rows are partners, so this holds the pairs too."""

    def __init__(self, reference: Outcome, agent: Outcome) -> None:
        self.reference, self.agent = Normaliser(reference), Normaliser(agent)
        self.partners: dict[Row, Row] = {}  # in both directions
        self.unpaired_tables: set[str] = set()  # any two of their new rows may still become partners
        self._pair_numbers: dict[Row, int] = {}

    def join(self, expected: Row, actual: Row) -> None:
        self.partners[expected], self.partners[actual] = actual, expected
        self._pair_numbers[expected] = self._pair_numbers[actual] = len(self._pair_numbers)

    def column_scores(self, expected: Row, actual: Row, version: Version) -> dict[str, float]:
        """
        Score one version of the agent's row, from 0 to 1 for each column that counts. In a row that existed, those are
        the columns that either side changed. In a new row, they are those that either side set off their default.
        """
        layout, wanted = actual.layout, expected.image
        if version.action == "delete":
            return {}
        if layout.row_comparator:
            rows = (decode_all(layout.table, side.values) for side in (wanted, version))
            return {WHOLE_ROW: ask(layout.row_comparator, *rows)}
        left, right = self.reference.values_of(expected, wanted), self.agent.values_of(actual, version)
        scores = {}
        for name in wanted.changed | version.changed if actual.existed else layout.compared:
            if name not in left or name not in right:
                # The journal omits a secret or long value that an update left alone, so only one side changed this.
                # In a new row, the column was added or dropped between the two sessions, and does not count.
                if actual.existed:
                    scores[name] = 0.0
            elif left[name] == right[name]:
                if actual.existed or not layout.at_default(name, wanted.values[name]):
                    scores[name] = 1.0
            elif self.equal(left[name], right[name]):
                scores[name] = 1.0
            elif wanted.values[name] == version.values[name] and tuple in (type(left[name]), type(right[name])):
                scores[name] = 1.0  # the same text, in which only one side recognised a key or a time
            else:
                both_wrote = not actual.existed or (name in wanted.changed and name in version.changed)
                normalised = left[name], right[name]
                scores[name] = self._score_difference(layout, name, wanted, version, both_wrote, normalised)
        return scores

    def _score_difference(
        self,
        layout: Layout,
        name: str,
        wanted: Version,
        found: Version,
        both_wrote: bool,
        normalised: tuple[Normalised, Normalised],
    ) -> float:
        """Score a column whose two values differ. Only a comparator can accept one that just one side wrote."""
        column, expected, actual = layout.table.column(name), wanted.values[name], found.values[name]
        if name in layout.comparators:
            return similarity_by_rule(layout, name, expected, actual)
        if not expected or not actual or not both_wrote:
            return 0.0
        if column.kind in ("int", "decimal", "float") and not column.references and name not in layout.categories:
            return float(moved_by_same_amount(name, wanted, found))
        if name not in layout.modes:
            return partial_credit(layout, name, expected, actual)
        # An unordered list may also hold new keys or times, which are equal only once they are normalised.
        if layout.modes[name] == "unordered" and column.kind != "text" and self.equal(*normalised, ordered=False):
            return 1.0
        return similarity_by_rule(layout, name, expected, actual)

    def equal(self, left: Normalised, right: Normalised, ordered: bool = True) -> bool:
        if isinstance(left, tuple) or isinstance(right, tuple):
            if not isinstance(left, tuple) or not isinstance(right, tuple) or len(left) != len(right):
                return False
            if ordered or not left[0] == right[0] == "[":
                return all(self.equal(one, other, ordered) for one, other in zip(left, right, strict=True))
            return self._equal_in_any_order(left[1:], right[1:])
        if isinstance(left, NewRowKey) and isinstance(right, NewRowKey):
            return self.pair_id(left.row) == self.pair_id(right.row)
        if _text(left) == _text(right):
            # One side's new row 7 is not the row 7 that the other side found in the real data.
            return not any(isinstance(side, NewRowKey) and side.row.action for side in (left, right))
        if isinstance(left, DynamicValue) and isinstance(right, DynamicValue):
            ours = {*left.tags, *map(self.pair_id, left.rows)}
            return not ours.isdisjoint((*right.tags, *map(self.pair_id, right.rows)))
        return False

    def first_difference(self, expected: Row, actual: Row, name: str) -> list[str | int]:
        """The path to the first real difference between two JSON documents, such as ["blocks", 2, "title"]."""
        left: Any = self.reference.values_of(expected, expected.image).get(name)
        right: Any = self.agent.values_of(actual, actual.image).get(name)
        path: list[str | int] = []
        while isinstance(left, tuple) and isinstance(right, tuple) and left[0] == right[0] and left[0] in ("{", "["):
            ours, theirs = (dict(side[1:] if side[0] == "{" else enumerate(side[1:])) for side in (left, right))
            key = next((key for key in ours | theirs if not self.equal(ours.get(key), theirs.get(key))), None)
            if key is None or (left[0] == "[" and len(ours) != len(theirs)):
                break
            path.append(key)
            left, right = ours.get(key), theirs.get(key)
        return path

    def _equal_in_any_order(self, left: tuple[Normalised, ...], right: tuple[Normalised, ...]) -> bool:
        """Most items cancel out by their digests. The rest, such as reordered inner lists, are tried one by one."""
        by_digest: dict[Hashable, list[Normalised]] = {}
        for item in right:
            by_digest.setdefault(self.digest(item), []).append(item)
        rest = []
        for item in left:
            if same := by_digest.get(self.digest(item)):
                same.pop()
            else:
                rest.append(item)
        spare = [item for items in by_digest.values() for item in items]
        if any(not isinstance(item, tuple) for item in rest) or len(rest) > _MOST_ITEMS_TO_ASSIGN:
            return False
        fits = {(i, j): 1.0 for i, a in enumerate(rest) for j, b in enumerate(spare) if self.equal(a, b, ordered=False)}
        return len(assign(fits)) == len(rest)

    def pair_id(self, row: Row) -> Hashable:
        """Equal for two new rows that are partners, that may still become partners, or whose table is not scored."""
        if row in self._pair_numbers:
            return self._pair_numbers[row]
        if row.action is None:
            return "unscored", row.layout.name
        return ("new", row.layout.name) if row.layout.name in self.unpaired_tables else row

    def digest(self, value: Normalised) -> Hashable:
        """A key for grouping values. Equal digests mean equal values, but a few equal values have different ones."""
        if value is None or isinstance(value, str):
            return value
        if isinstance(value, tuple):
            return tuple(self.digest(part) for part in value)
        if isinstance(value, NewRowKey):
            return NewRowKey, self.pair_id(value.row)
        return DynamicValue, value.tags[0] if value.tags else self.pair_id(value.rows[0])


def _text(value: str | NewRowKey | DynamicValue | None) -> str | None:
    return value.text if isinstance(value, NewRowKey | DynamicValue) else value
