"""The formulas, from Roy and Hölzel, "Copy-on-Write Scoring" (arXiv 2607.14336), and the running score."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cowscore_django.scoring.matching.items import Item


@dataclass(frozen=True, slots=True)
class Figures:
    matched: int = 0
    wrong: int = 0  # of the matched
    missing: int = 0
    extra: int = 0
    shortfall: float = 0  # what the wrong rows lack of a similarity of 1, in all

    @property
    def right(self) -> bool:
        return not (self.wrong or self.missing or self.extra)

    @property
    def structure(self) -> float:
        return self._share(self.matched + self.missing + self.extra)

    @property
    def content(self) -> float:
        return max(0.0, 1 - self.shortfall / self.matched) if self.wrong else self._share(self.matched)

    @property
    def overall(self) -> float:
        return (self.structure + self.content) / 2

    @property
    def precision(self) -> float:
        return self._share(self.matched + self.extra)

    @property
    def recall(self) -> float:
        return self._share(self.matched + self.missing)

    @property
    def f1(self) -> float:
        return self._share(self.matched + (self.missing + self.extra) / 2)

    def _share(self, whole: float) -> float:
        return self.matched / whole if self.matched else float(self.right)


def running(items: Iterable[Item], numbers: Sequence[int]) -> list[Figures]:
    """The figures at the start and after each operation. Each change of an item is looked at once."""
    deltas: dict[int, list[float]] = {number: [0.0] * 5 for number in (0, *numbers)}
    for item in items:
        old = _counts(item, None)
        deltas[0][2] += old[2]
        for number, similarity in item.history:
            new, delta = _counts(item, similarity), deltas[number]
            for index in range(5):
                delta[index] += new[index] - old[index]
            old = new
    figures, totals = [], [0.0] * 5
    for delta in deltas.values():
        totals = [total + change for total, change in zip(totals, delta, strict=True)]
        figures.append(Figures(int(totals[0]), int(totals[1]), int(totals[2]), int(totals[3]), totals[4]))
    return figures


def _counts(item: Item, similarity: float | None) -> tuple[int, int, int, int, float]:
    if similarity is None:
        return 0, 0, item.role == "required", 0, 0
    return (0, 0, 0, 1, 0) if item.role == "unasked" else (1, similarity < 1, 0, 0, 1 - similarity)


def efficiency(needed: int | None, used: int, wasted: int) -> float:
    """Over operations that wrote. Without a reference, nothing says how many were needed."""
    if not used:
        return float(not needed)
    return min(1.0, (used if needed is None else needed) / used) * (1 - wasted / used)
