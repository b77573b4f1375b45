"""Compare two values of one field."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from cowscore_django.equality.comparators import Comparator, ask
from cowscore_django.rows.tables import Kind


@dataclass(frozen=True)
class FieldRule:
    """How one field is compared. Values are JSON, in the form that `rows.values.decode` gives."""

    kind: Kind
    comparator: Comparator | None = None  # it decides alone, whatever the mode
    mode: str | None = None  # from the task's `compare`: "text" or "unordered"
    enumerated: bool = False  # it has choices or is a foreign key, so its value is a code rather than wording
    default: Any = None

    @property
    def any_wording(self) -> bool:
        return self.mode == "text" and not self.comparator and self.kind in ("text", "json") and not self.enumerated

    @property
    def is_exact(self) -> bool:
        """Whether values that differ are always unequal."""
        return not (self.comparator or self.any_wording or self.mode == "unordered")

    def similarity(self, expected: Any, actual: Any) -> float:
        """From 0 to 1, for two values that are known to differ. Only 1 means that they count as equal."""
        if self.comparator:
            return ask(self.comparator, expected, actual)
        if expected in (None, "") or actual in (None, ""):
            return 0.0
        if self.any_wording:
            # Spelling cannot tell a paraphrase from nonsense, so this only asks that something was written.
            return float(_is_blank(expected) == _is_blank(actual) and actual != self.default)
        return float(self.mode == "unordered" and self._same_in_any_order(expected, actual))

    def _same_in_any_order(self, expected: Any, actual: Any) -> bool:
        if self.kind == "text":
            return _listed_items(str(expected)) == _listed_items(str(actual))
        try:
            return _without_order(expected) == _without_order(actual)
        except RecursionError:
            return False


def _is_blank(value: Any) -> bool:
    return not str(value).strip()


def _listed_items(text: str) -> list[str]:
    """The items of a list that is written as text: "b, a", "[a, b]", or one on each line."""
    return sorted(item.strip() for item in text.strip("[]").replace("\n", ",").split(","))


def _without_order(value: Any) -> Hashable:
    """Equal for two documents that differ only in the order of their lists, at any depth. Repeated items count."""
    if isinstance(value, dict):
        return dict, frozenset((name, _without_order(item)) for name, item in value.items())
    if isinstance(value, list):
        return list, frozenset(Counter(map(_without_order, value)).items())
    return isinstance(value, bool), value  # Python takes True for 1, and JSON does not
