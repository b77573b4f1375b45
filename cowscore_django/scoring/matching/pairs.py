"""Find each reference row's partner among the agent's rows: by key, then by equal values, then by likeness."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from itertools import product

from cowscore_django.host.conventions import TITLES
from cowscore_django.scoring.assignment import assign
from cowscore_django.scoring.inputs.outcome import Outcome, Row, row_identity
from cowscore_django.scoring.inputs.rules import Layout
from cowscore_django.scoring.values.comparer import WHOLE_ROW, RowComparer
from cowscore_django.scoring.values.differences import likeness
from cowscore_django.scoring.values.normalise import DynamicValue, Normalised, new_rows_pointed_at

_ALL_PAIRS = 2500  # with more than this, only likely pairs are weighed
_NEAR = 0.75  # the similarity from which two values nearly agree
_REACH = 3  # how many foreign keys are followed to tell equal rows apart
_WINDOW = 2  # how many neighbours on each side are tried, in sorted order

Groups = Iterator[tuple[list[Row], list[Row]]]


def pair(reference: Outcome, agent: Outcome) -> RowComparer:
    comparer = RowComparer(reference, agent)
    wanted = [row for row in reference.rows if row.action]
    for left, right in _groups([r for r in wanted if r.existed], [r for r in agent.rows if r.existed], row_identity):
        for expected, actual in zip(left, right, strict=False):
            comparer.join(expected, actual)
    _NewRowPairer(
        comparer, [row for row in wanted if not row.existed], [row for row in agent.rows if not row.existed]
    ).pair()
    return comparer


class _NewRowPairer:
    """Pairs the rows that both sessions created. `left` is always the reference's rows, and `right` the agent's."""

    def __init__(self, comparer: RowComparer, expected: list[Row], actual: list[Row]) -> None:
        self.comparer, self.expected, self.actual = comparer, expected, actual
        self.values = {row: comparer.reference.values_of(row, row.image) for row in expected}
        self.values.update((row, comparer.agent.values_of(row, row.image)) for row in actual)
        self.neighbours: dict[Row, list[tuple[Hashable, Row]]] = {}
        self.parents: dict[str, set[str]] = {row.layout.name: set() for row in self.values}
        for row, values in self.values.items():
            for name, target in new_rows_pointed_at(values):
                if row.action and target.action and target in self.values:
                    self.neighbours.setdefault(row, []).append((("to", name), target))
                    self.neighbours.setdefault(target, []).append((("from", name), row))
                    self.parents[row.layout.name].add(target.layout.name)

    def pair(self) -> None:
        pending = self.comparer.unpaired_tables
        pending.update(self.parents)
        tables = {left[0].layout.name: (left, right) for left, right in _groups(self.expected, self.actual, _table)}
        while pending:
            # Parents first. In a cycle, the table that was written first is the parent.
            waiting = [name for name in self.parents if name in pending]
            name = next((name for name in waiting if pending.isdisjoint(self.parents[name] - {name})), waiting[0])
            if name in tables:
                left, right = tables[name]
                self._pair_table(left, [row for row in right if row.action])
                # Rows that the agent created and deleted again come last. If one was right, the delete is to blame.
                self._pair_table(left, [row for row in right if not row.action])
            pending.remove(name)

    def _pair_table(self, siblings: list[Row], actual: list[Row]) -> None:
        if not actual or not self._unpaired(siblings):
            return
        layout = actual[0].layout
        columns = layout.table.key if layout.natural_key else layout.compared
        groups = list(_groups(self._unpaired(siblings), actual, lambda row: self._digest(row, columns)))
        for left, right in sorted(groups, key=lambda group: len(group[0]) + len(group[1])):
            self._pair_equal(left, right)
        if not layout.natural_key and self._unpaired(siblings) and self._unpaired(actual):
            self._pair_similar(layout, siblings, self._unpaired(actual))

    def _pair_equal(self, left: list[Row], right: list[Row]) -> None:
        """
        Pair rows that all have the same values. Two equal issues are told apart by related rows, such as their
        comments, so that those can be paired in turn. Failing that, they pair in the order of their creation.
        """
        if len(left) + len(right) > 2 and any(row in self.neighbours for row in left):
            seen: dict[tuple[Row, int], int] = {}
            for some, others in list(_groups(left, right, lambda row: self._surroundings(row, _REACH, seen))):
                self._pair_in_order(some, others)
            left, right = self._unpaired(left), self._unpaired(right)
            if 0 < len(left) * len(right) <= _ALL_PAIRS:
                self._assign(left, right, dict.fromkeys(product(range(len(left)), range(len(right))), 1.0))
        self._pair_in_order(self._unpaired(left), self._unpaired(right))

    def _pair_similar(self, layout: Layout, siblings: list[Row], right: list[Row]) -> None:
        """
        Pair the remaining rows that resemble each other, so that they count as wrong rather than as missing and extra.

        `siblings` is all the reference's new rows in this table, paired or not. They show which columns tell one row
        from another, such as a title. Each candidate pair gets a weight, and the pairs with the greatest total win.
        With few rows, every pair is a candidate. With many, each round takes its candidates from one cheap search.
        """
        apart = self._distinguishing_columns(layout, siblings)
        # The last search is repeated, because its first run may leave few enough rows to weigh every pair.
        for likely in (self._sharing, self._alike, self._sorted_near, self._sorted_near):
            left, right = self._unpaired(siblings), self._unpaired(right)
            few = len(left) * len(right) <= _ALL_PAIRS
            weights = {}
            for i, j in product(range(len(left)), range(len(right))) if few else likely(left, right, apart):
                scores = self.comparer.column_scores(left[i], right[j], right[j].image)
                if all(score == 1 for score in scores.values()):
                    # An inexact pair weighs about 1.5 at most, so an exact pair outweighs any two of them.
                    weights[i, j] = 4.0
                elif scores.get(WHOLE_ROW) or self._agree(left[i], right[j], apart[left[i]], scores):
                    # An equal title earns a bonus, to beat a row with an equal number and only a similar title.
                    titled = any(scores.get(name) == 1 for name in apart[left[i]] if name in TITLES)
                    weights[i, j] = sum(scores.values()) / len(scores) + 0.5 * titled + 0.001
            self._assign(left, right, weights)
            if few:
                return

    def _distinguishing_columns(self, layout: Layout, siblings: list[Row]) -> dict[Row, list[str]]:
        """For each reference row, the columns whose value no other new row of its table has, such as its title."""
        columns = [name for name in layout.compared if name not in layout.categories]
        digests = {row: self._digest(row, columns) for row in siblings}
        distinct = set(digests.values())
        counts = Counter(item for digest in distinct for item in enumerate(digest))
        return {
            row: [
                name
                for index, name in enumerate(columns)
                if counts[index, digests[row][index]] == 1
                and not _commonplace(self.values[row].get(name))
                and (len(distinct) > 1 or not layout.at_default(name, row.image.values.get(name)))
            ]
            for row in self._unpaired(siblings)
        }

    def _agree(self, expected: Row, actual: Row, columns: list[str], scores: dict[str, float]) -> bool:
        """Whether two rows agree, or nearly, in one of the distinguishing columns."""
        for name in () if WHOLE_ROW in scores else columns:
            left, right = expected.image.values.get(name), actual.image.values.get(name)
            if scores.get(name, 1) >= _NEAR:
                return True
            if left and right and expected.layout.table.column(name).kind == "text" and _near(left, right):
                return True
        return False

    def _sharing(self, left: list[Row], right: list[Row], apart: dict[Row, list[str]]) -> Iterable[tuple[int, int]]:
        """Candidates: rows that share a distinguishing value."""
        digest, columns = self.comparer.digest, left[0].layout.compared
        owners = {(name, digest(self.values[row].get(name))): i for i, row in enumerate(left) for name in apart[row]}
        found = ((owners.get((n, digest(self.values[row].get(n)))), j) for j, row in enumerate(right) for n in columns)
        return dict.fromkeys((i, j) for i, j in found if i is not None)

    def _alike(self, left: list[Row], right: list[Row], apart: dict[Row, list[str]]) -> Iterable[tuple[int, int]]:
        """Candidates: rows that differ only in columns where different values can count as equal."""
        layout = left[0].layout
        loose = {
            name
            for row in left + right
            for name, value in self.values[row].items()
            if isinstance(value, DynamicValue | tuple)
        }
        columns = [name for name in layout.compared if name not in {*loose, *layout.modes, *layout.comparators}]
        place = {row: index for rows in (left, right) for index, row in enumerate(rows)}
        for some, others in _groups(left, right, lambda row: self._digest(row, columns)):
            pairs = product(some, others) if len(some) * len(others) <= 100 else zip(some, others, strict=False)
            yield from ((place[one], place[other]) for one, other in pairs)

    def _sorted_near(self, left: list[Row], right: list[Row], apart: dict[Row, list[str]]) -> Iterable[tuple[int, int]]:
        """Candidates: neighbours when sorted by a distinguishing text, since similar texts mostly sort together."""
        table = left[0].layout.table
        common = Counter(name for row in left for name in apart[row] if table.column(name).kind == "text")
        for name, _ in common.most_common(1):
            both = sorted(
                ((row.image.values.get(name) or "").casefold(), side, index)
                for side, rows in enumerate((left, right))
                for index, row in enumerate(rows)
            )
            for place, (_, side, i) in enumerate(both):
                window = both[max(0, place - _WINDOW) : place + _WINDOW + 1]
                yield from ((i, j) for _, other, j in window if other > side)

    def _assign(self, left: list[Row], right: list[Row], weights: dict[tuple[int, int], float]) -> None:
        """Make the pairs with the greatest total weight. Values that their related rows share break ties."""
        uses = Counter(row for i, j in weights for row in (left[i], right[j]))
        rivals = [(i, j) for i, j in weights if uses[left[i]] > 1 or uses[right[j]] > 1]
        around = {row: self._neighbour_values(row) for row in {row for i, j in rivals for row in (left[i], right[j])}}
        for i, j in rivals:
            if shared := around[left[i]] & around[right[j]]:
                weights[i, j] += 0.001 * len(shared) / len(around[left[i]] | around[right[j]])
        for i, j in assign(weights):
            self.comparer.join(left[i], right[j])

    def _neighbour_values(self, row: Row) -> set[Hashable]:
        return {
            (edge, other.layout.name, item)
            for edge, other in self.neighbours.get(row, ())
            for item in enumerate(self._digest(other, other.layout.compared))
        }

    def _surroundings(self, row: Row, reach: int, seen: dict[tuple[Row, int], int]) -> int:
        """A hash of the row and of the new rows within `reach` foreign keys of it. `seen` is a cache."""
        if row in self.comparer.partners:
            return hash(self.comparer.pair_id(row))
        if (row, reach) not in seen:
            edges = self.neighbours.get(row, ()) if reach else ()
            others = sorted(hash((edge, self._surroundings(other, reach - 1, seen))) for edge, other in edges)
            seen[row, reach] = hash((row.layout.name, self._digest(row, row.layout.compared), *others))
        return seen[row, reach]

    def _digest(self, row: Row, columns: Iterable[str]) -> tuple[Hashable, ...]:
        digest = self.comparer.digest
        return tuple([value if type(value) is str else digest(value) for value in map(self.values[row].get, columns)])

    def _pair_in_order(self, left: list[Row], right: list[Row]) -> None:
        for expected, actual in zip(left, right, strict=False):
            self.comparer.join(expected, actual)

    def _unpaired(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if row not in self.comparer.partners]


def _groups(left: list[Row], right: list[Row], key: Callable[[Row], Hashable]) -> Groups:
    """Group both lists by `key`, and keep the groups that have rows from both."""
    groups: dict[Hashable, tuple[list[Row], list[Row]]] = {}
    for side, rows in enumerate((left, right)):
        for row in rows:
            groups.setdefault(key(row), ([], []))[side].append(row)
    return (group for group in groups.values() if all(group))


def _table(row: Row) -> str:
    return row.layout.name


def _commonplace(value: Normalised) -> bool:
    """Whether the value is blank, "now", "the acting user" or the like, which does not identify a row."""
    return not value or (isinstance(value, DynamicValue) and bool(value.tags))


def _near(left: str, right: str) -> bool:
    shorter, longer = sorted((left.casefold(), right.casefold()), key=len)
    return (len(shorter) >= 4 and shorter in longer) or likeness(left, right) >= _NEAR
