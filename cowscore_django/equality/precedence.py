"""
Choose among several selectors that cover one field. The most specific wins: `app.Item.title`, then `app.Item`, then
`*.title`. Between equally specific ones, the last wins.
"""

from collections.abc import Callable, Iterable, Mapping
from enum import IntEnum
from typing import TypeVar

from cowscore_django.rows.tables import Kind

Covers = Callable[[str], bool]  # whether a selector covers the field in question
_T = TypeVar("_T")


class _Specificity(IntEnum):
    ANY_MODEL = 0
    WHOLE_MODEL = 1
    ONE_FIELD = 2


def comparator_for(comparators: Mapping[str, _T], covers: Covers) -> _T | None:
    """A comparator for a whole model takes two rows, so it is never a field's."""
    selector = _most_specific(comparators, covers, whole_models=False)
    return None if selector is None else comparators[selector]


def mode_for(compare: Mapping[str, str], covers: Covers, kind: Kind) -> str | None:
    """`app.Item: text` frees the wording of the model's text. A JSON field holds data too, so it has to be named."""
    selector = _most_specific(compare, covers, whole_models=True)
    if selector is None:
        return None
    if compare[selector] == "text" and kind == "json" and _specificity(selector, covers) is _Specificity.WHOLE_MODEL:
        return None
    return compare[selector]


def _most_specific(selectors: Iterable[str], covers: Covers, whole_models: bool) -> str | None:
    found = [
        selector
        for selector in selectors
        if covers(selector) and (whole_models or _specificity(selector, covers) is not _Specificity.WHOLE_MODEL)
    ]
    # By the number of dots, a model's label wins over its table's name.
    return max(reversed(found), key=lambda text: (_specificity(text, covers), text.count(".")), default=None)


def _specificity(selector: str, covers: Covers) -> _Specificity:
    """`shop_item.title` and `shop.Item` look alike. Only the first still covers the field without its last part."""
    owner = selector.rpartition(".")[0]
    if owner == "*":
        return _Specificity.ANY_MODEL
    return _Specificity.ONE_FIELD if owner and covers(owner) else _Specificity.WHOLE_MODEL
