"""Compare a reference's values with an agent's, given which of their new rows are partners."""

from collections.abc import Hashable, Iterator
from decimal import Decimal
from typing import Any

from cowscore_django.rows.values import decode, decode_all
from cowscore_django.scoring.equivalences.assignment import assign
from cowscore_django.scoring.equivalences.meanings import Loose, Meaning, Pointer, Reader
from cowscore_django.scoring.inputs.attempt import leaves
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.inputs.rules import Comparator, Layout

WHOLE_ROW = "(row)"  # what a model's own comparator marks, in place of its columns
_LONGEST_TEXT = 4000  # edit distance is quadratic
_LEAST_LIKENESS = 0.5  # unrelated sentences have this much in common
_MOST_CREDIT = 0.95


class Sides:
    def __init__(self, reference: Outcome, agent: Outcome) -> None:
        self.reference, self.agent = Reader(reference), Reader(agent)
        self.partners: dict[Row, Row] = {}  # both ways
        self.pending: set[str] = set()  # tables not yet paired: any of their new rows may still become partners
        self._pairs: dict[Row, int] = {}

    def join(self, expected: Row, actual: Row) -> None:
        self.partners[expected], self.partners[actual] = actual, expected
        self._pairs[expected] = self._pairs[actual] = len(self._pairs)

    def marks(self, expected: Row, actual: Row, version: Version) -> dict[str, float]:
        """The similarity of each telling column. 1 is right."""
        layout, wanted = actual.layout, expected.image
        if version.action == "delete":
            return {}
        if layout.row_comparator:
            rows = (decode_all(layout.table, side.values) for side in (wanted, version))
            return {WHOLE_ROW: _ask(layout.row_comparator, *rows)}
        left, right = self.reference.read(expected, wanted), self.agent.read(actual, version)
        marks = {}
        for name in wanted.changed | version.changed if actual.existed else layout.compared:
            if name not in left or name not in right:
                if actual.existed:  # a secret or long value that only one side changed; else a migration came between
                    marks[name] = 0.0
            elif left[name] == right[name]:
                if actual.existed or not layout.at_default(name, wanted.values[name]):
                    marks[name] = 1.0
            elif self.same(left[name], right[name]) or _same_source(left[name], right[name], wanted, version, name):
                marks[name] = 1.0
            else:
                both = not actual.existed or (name in wanted.changed and name in version.changed)
                marks[name] = self._leeway(layout, name, wanted, version, both, (left[name], right[name]))
        return marks

    def _leeway(
        self, layout: Layout, name: str, wanted: Version, found: Version, both: bool, meanings: tuple[Meaning, Meaning]
    ) -> float:
        column, mode = layout.table.column(name), layout.modes.get(name)
        left, right = wanted.values[name], found.values[name]
        if name in layout.comparators:
            return _ask(layout.comparators[name], decode(column, left), decode(column, right))
        if not left or not right or not both:
            return 0.0
        if column.kind in ("int", "decimal", "float") and not column.references and name not in layout.categories:
            return float(_same_step(name, wanted, found))
        if mode == "text" and column.kind in ("text", "json") and not column.references:
            return float(same_text(left, right) and not layout.at_default(name, right))
        if mode == "unordered":
            if column.kind == "text":
                return float(_items(left) == _items(right))
            return float(self.same(*meanings, ordered=False))
        if column.kind != "text" or name in layout.categories or name in layout.traits.secret or column.references:
            return 0.0
        if " " not in left and " " not in right:  # a code or a word: "inactive" is not nearly "active"
            return 0.0
        ratio = likeness(left, right)
        return min(ratio, _MOST_CREDIT) if ratio >= _LEAST_LIKENESS else 0.0

    def same(self, left: Meaning, right: Meaning, ordered: bool = True) -> bool:
        if isinstance(left, tuple) or isinstance(right, tuple):
            if not isinstance(left, tuple) or not isinstance(right, tuple) or len(left) != len(right):
                return False
            if ordered or not left[0] == right[0] == "[":
                return all(self.same(one, other, ordered) for one, other in zip(left, right, strict=True))
            return self._same_items(left[1:], right[1:])
        if isinstance(left, Pointer) and isinstance(right, Pointer):
            return self.token(left.row) == self.token(right.row)
        if _text(left) == _text(right):  # but a row of one's own is not the row that has that key in the real data
            return not any(isinstance(side, Pointer) and side.row.action for side in (left, right))
        if isinstance(left, Loose) and isinstance(right, Loose):
            return not {*left.tags, *map(self.token, left.rows)}.isdisjoint((*right.tags, *map(self.token, right.rows)))
        return False

    def parting(self, expected: Row, actual: Row, name: str) -> list[str | int]:
        """The keys and indexes that lead to the first real difference between two documents."""
        left: Any = self.reference.read(expected, expected.image).get(name)
        right: Any = self.agent.read(actual, actual.image).get(name)
        path: list[str | int] = []
        while isinstance(left, tuple) and isinstance(right, tuple) and left[0] == right[0] and left[0] in ("{", "["):
            ours, theirs = (dict(side[1:] if side[0] == "{" else enumerate(side[1:])) for side in (left, right))
            key = next((key for key in ours | theirs if not self.same(ours.get(key), theirs.get(key))), None)
            if key is None or (left[0] == "[" and len(ours) != len(theirs)):
                break
            path.append(key)
            left, right = ours.get(key), theirs.get(key)
        return path

    def _same_items(self, left: tuple[Meaning, ...], right: tuple[Meaning, ...]) -> bool:
        others: dict[Hashable, list[Meaning]] = {}
        for item in right:
            others.setdefault(self.digest(item), []).append(item)
        rest = []
        for item in left:
            if equal := others.get(self.digest(item)):
                equal.pop()
            else:
                rest.append(item)
        spare = [item for items in others.values() for item in items]
        if any(not isinstance(item, tuple) for item in rest) or len(rest) > 100:
            return False
        fits = {(i, j): 1.0 for i, a in enumerate(rest) for j, b in enumerate(spare) if self.same(a, b, ordered=False)}
        return len(assign(fits)) == len(rest)

    def token(self, row: Row) -> Hashable:
        """Equal for two new rows that stand for each other, as far as is known."""
        if row in self._pairs:
            return self._pairs[row]
        if row.action is None:
            return "unscored", row.layout.name
        return ("new", row.layout.name) if row.layout.name in self.pending else row

    def digest(self, meaning: Meaning) -> Hashable:
        """Values with equal digests are the same. A few that are the same have different ones."""
        if meaning is None or isinstance(meaning, str):
            return meaning
        if isinstance(meaning, tuple):
            return tuple(self.digest(part) for part in meaning)
        if isinstance(meaning, Pointer):
            return Pointer, self.token(meaning.row)
        return Loose, meaning.tags[0] if meaning.tags else self.token(meaning.rows[0])


def same_text(expected: str, actual: str) -> bool:
    """Under `compare: text`, any wording will do. Spelling cannot tell a paraphrase from nonsense, so none is tried."""
    return bool(expected.strip()) == bool(actual.strip())


def likeness(left: str, right: str) -> float:
    from rapidfuzz.distance import Indel

    return Indel.normalized_similarity(left[:_LONGEST_TEXT].casefold(), right[:_LONGEST_TEXT].casefold())


def targets(meanings: dict[str, Meaning]) -> Iterator[tuple[str, Row]]:
    """The new rows that a row's foreign keys point at, declared or not."""
    for name, meaning in meanings.items():
        if isinstance(meaning, Pointer):
            yield name, meaning.row
        elif isinstance(meaning, Loose) and len(meaning.rows) == 1:
            yield name, meaning.rows[0]


def _same_source(left: Meaning, right: Meaning, wanted: Version, found: Version, name: str) -> bool:
    """One side may have read more into the same text than the other did."""
    return wanted.values[name] == found.values[name] and (isinstance(left, tuple) or isinstance(right, tuple))


def _same_step(name: str, *sides: Version) -> bool:
    """A counter that production has moved between the two attempts: 2 to 3 then, and 5 to 6 now."""
    steps = set()
    for side in sides:
        old, new, writer = side.changed.get(name), side.values[name], side.writers.get(name)
        if not old or not new or not writer or not (Decimal(old).is_finite() and Decimal(new).is_finite()):
            return False
        if writer.names(name) and any(str(value) == new for _, value in leaves(writer.body)):
            return False  # the request asked for this very number
        steps.add(Decimal(new) - Decimal(old))
    return len(steps) == 1


def _text(meaning: str | Pointer | Loose | None) -> str | None:
    return meaning.text if isinstance(meaning, Pointer | Loose) else meaning


def _items(text: str) -> list[str]:
    return sorted(item.strip() for item in text.strip("[]").replace("\n", ",").split(","))


def _ask(comparator: Comparator, expected: Any, actual: Any) -> float:
    answer = comparator(expected, actual)
    if not isinstance(answer, int | float) or not 0 <= answer <= 1:
        name = getattr(comparator, "__name__", "a comparator")
        raise ValueError(f"{name} must return True, False or a number from 0 to 1")
    return float(answer)
