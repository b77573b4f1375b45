"""
Is this value right? Compare the columns of a reference's row with those of the agent's row.

Values are normalised first (see `normalise`), so that two sessions' new keys, times and users can be equal. Where they
still differ, the settings and the task may accept them (see `equality`), or they may earn partial credit.
"""

from collections.abc import Hashable, Iterator
from typing import Any

from cowscore_django.equality import ask
from cowscore_django.rows.values import decode_all
from cowscore_django.scoring.assignment import assign
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.values.allowances import Difference, Side
from cowscore_django.scoring.values.differences import partial_credit, similarity_by_rule
from cowscore_django.scoring.values.key_pairs import KeyPairs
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
        self._accepted: dict[tuple[Row, Version, str], str] = {}  # the rule, by the reference's row and the agent's
        self._key_pairs: tuple[int, KeyPairs] = -1, KeyPairs()

    def join(self, expected: Row, actual: Row) -> None:
        self.partners[expected], self.partners[actual] = actual, expected
        self._pair_numbers[expected] = self._pair_numbers[actual] = len(self._pair_numbers)

    def key_pairs(self) -> KeyPairs:
        """Worked out again after each table has been paired."""
        if self._key_pairs[0] != len(self.unpaired_tables):
            pairs = ((_only_key(one), _only_key(other)) for one, other in self.corresponding_rows())
            self._key_pairs = len(self.unpaired_tables), KeyPairs.of(pairs)
        return self._key_pairs[1]

    def corresponding_rows(self) -> list[tuple[Row, Row]]:
        """The new rows of both sides, in pairs. Those that are not scored, or have no partner, go by their order."""
        spare: dict[str, list[Row]] = {}
        for row, _ in reversed(self.agent.outcome.created):
            spare.setdefault(row.layout.name, []).extend([] if row in self.partners else [row])
        pairs = []
        for row, _ in self.reference.outcome.created:
            if other := self.partners.get(row) or (spare.get(row.layout.name) and spare[row.layout.name].pop()):
                pairs.append((row, other))
        return [(row, other) for row, other in pairs if not (row.existed or other.existed)]

    def rules_for(self, actual: Row, name: str) -> set[str]:
        """Why a column of a paired row counts as right, although its text differs from the reference's."""
        expected, version, layout = self.partners[actual], actual.versions[-1], actual.layout
        if rule := self._accepted.get((expected, version, name)):
            return {rule}
        if name in layout.traits.paths:
            return {excuses.TREE_POSITION}
        left = self.reference.values_of(expected, expected.image).get(name)
        found = set(_rules_in(left, self.agent.values_of(actual, version).get(name)))
        return found or ({excuses.FILE_SUFFIX} if name in layout.traits.files else set())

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
            elif actual.existed and _reverts_production(expected, version, name):
                scores[name] = 0.0
            elif left[name] == right[name]:
                if actual.existed or not layout.at_default(name, wanted.values[name]):
                    scores[name] = 1.0
            elif self.equal(left[name], right[name]):
                scores[name] = 1.0
            elif wanted.values[name] == version.values[name] and tuple in (type(left[name]), type(right[name])):
                scores[name] = 1.0  # the same text, in which only one side recognised a key or a time
            else:
                sides = Side(self.reference.outcome, expected, wanted), Side(self.agent.outcome, actual, version)
                normalised = left[name], right[name]
                scores[name], rule = self._score_difference(Difference(name, *sides, self.key_pairs), normalised)
                if scores[name] == 1:
                    self._accepted[expected, version, name] = rule
        if not actual.existed:
            scores |= dict.fromkeys(_chosen_keys(expected, actual), 0.0)
        return scores

    def _score_difference(self, difference: Difference, normalised: tuple[Normalised, Normalised]) -> tuple[float, str]:
        """Score a column whose two values differ, and name the rule that would account for full marks."""
        name, layout = difference.name, difference.found.row.layout
        wanted, found = difference.wanted.version, difference.found.version
        column, expected, actual = layout.table.column(name), wanted.values[name], found.values[name]
        if name in layout.comparators:
            return similarity_by_rule(layout, name, expected, actual), excuses.COMPARE
        if rule := difference.rule():
            return 1.0, rule
        both_wrote = not difference.found.row.existed or (name in wanted.changed and name in found.changed)
        if not expected or not actual or not both_wrote or column.kind in ("int", "decimal", "float"):
            return 0.0, ""
        if name not in layout.modes:
            return partial_credit(layout, name, expected, actual), ""
        # An unordered list may also hold new keys or times, which are equal only once they are normalised.
        if layout.modes[name] == "unordered" and column.kind != "text" and self.equal(*normalised, ordered=False):
            return 1.0, excuses.COMPARE
        return similarity_by_rule(layout, name, expected, actual), excuses.COMPARE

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


def _only_key(row: Row) -> str | None:
    return next(iter(row.key.values())) if len(row.key) == 1 else None


def _reverts_production(expected: Row, version: Version, name: str) -> bool:
    """The reference left the column alone, production has changed it since, and the agent sent the old value back."""
    wanted, writer = expected.image, version.writers.get(name)
    if name in wanted.changed or wanted.values[name] != version.values[name] or not writer:
        return False
    meant = any(each.step.mentions_field(name) and not each.step.is_whole_form for each in expected.versions)
    return writer.mentions_field(name) and not meant


def _chosen_keys(expected: Row, actual: Row) -> list[str]:
    """A key that has a default, or looks like a secret, is not compared. It is if a request gave it, and it differs."""
    return [
        name
        for name in actual.layout.generated_key
        if actual.layout.table.column(name).kind == "text" and expected.key.get(name) != actual.key.get(name)
        if any(
            step.mentions_field(name) and (row.key.get(name) or "").lower() in step.text
            for row, step in ((row, row.versions[0].step) for row in (expected, actual))
        )
    ]


def _rules_in(left: Normalised, right: Normalised) -> Iterator[str]:
    """For two normalised values that are equal."""
    if isinstance(left, tuple) and isinstance(right, tuple):
        for pair in zip(left, right, strict=False):
            yield from _rules_in(*pair)
    elif not (isinstance(left, tuple) or isinstance(right, tuple)) and _text(left) != _text(right):
        tags = (side.tags if isinstance(side, DynamicValue) else () for side in (left, right))
        shared = set(next(tags)).intersection(next(tags))
        yield min(shared).partition(" ")[0] if shared else excuses.NEW_KEY
