"""Where two JSON documents differ, key by key."""

from collections.abc import Collection, Iterable, Iterator
from typing import Any

from cowscore_django.equality.spelling import EMPTY_TEXT, respelt

Path = tuple[str, ...]  # keys from the top of a document; a list's index is text too

ABSENT: Any = object()  # in place of the value of a key that a document lacks
_DEEPEST = 40


def differences(one: Any, other: Any, lists: bool = False, path: Path = ()) -> Iterator[tuple[Path, Any, Any]]:
    """
    Each innermost key whose values differ, with the two values. A list is one value, unless `lists` is set.

    An object that only one side has is taken apart too, so adding `{"size": {"width": 3}}` changes only `size.width`.
    """
    sides = [_by_key(side, lists) for side in (one, other)]
    alike = type(one) is type(other) or any(side is None or side is ABSENT for side in (one, other))
    if alike and any(sides) and len(path) < _DEEPEST:
        for key in sides[0] | sides[1]:
            yield from differences(sides[0].get(key, ABSENT), sides[1].get(key, ABSENT), lists, (*path, key))
    elif not _same(one, other):
        yield path, one, other


def respelt_in_json(one: Any, other: Any) -> str:
    """As `respelt`. In a document, null and empty text are two values that a program tells apart."""
    rule = respelt(one, other)
    return "" if rule == EMPTY_TEXT else rule


def changed_keys(one: Any, other: Any, rules_off: Collection[str] = ()) -> list[Path]:
    """The keys, and places in lists, that differ by more than their spelling."""
    found = differences(one, other, lists=True)
    return [path for path, old, new in found if respelt_in_json(old, new) in ("", *rules_off)]


def is_within(path: Path, others: Iterable[Path]) -> bool:
    """Whether `path` is one of `others`, or lies inside one."""
    return any(path[: len(other)] == other for other in others)


def overlaps(path: Path, others: Iterable[Path]) -> bool:
    return any(path[: len(other)] == other[: len(path)] for other in others)


def _by_key(value: Any, lists: bool) -> dict[str, Any]:
    if lists and isinstance(value, list):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, dict) else {}


def _same(one: Any, other: Any) -> bool:
    """Python takes True for 1, and JSON does not."""
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same, one, other))
    return bool(one == other) and isinstance(one, bool) == isinstance(other, bool)
