"""Where two JSON values differ, down to the words of a text and the leaves of a document."""

import json
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from copy import deepcopy
from typing import Any

Path = tuple[Any, ...]  # leads into a value: keys, indexes, and in a text a line and a part of that line
Variation = tuple[Path, Any, Any]

MOMENT = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d(?::?\d\d)?)?"
OTHER_KEY = "⟨key⟩"  # in a path: the next item says which of the keys that only one side has
_PARTS = re.compile(rf'({MOMENT}|[\s"<>]+)')
_WORDS = re.compile(r"([$€£¥]?\d+(?:[.,]\d+)+|[$€£¥]?[^\W_]+)")
_SHORTEST_CODE = 6


def variations(one: Any, other: Any, path: Path = ()) -> Iterator[Variation]:
    """The smallest parts that differ. Where the shapes do not line up, that is the whole of both."""
    if one == other and type(one) is type(other):
        return
    shared = one.keys() & other.keys() if isinstance(one, Mapping) and isinstance(other, Mapping) else ()
    left, right = (pieces(value, path, shared) for value in (one, other))
    if left and right and left.keys() == right.keys() and type(one) is type(other):
        for step in left:
            yield from variations(left[step], right[step], (*path, step))
    else:
        yield path, one, other


def pieces(value: Any, path: Path, shared_keys: Collection[Any]) -> dict[Any, Any]:
    """
    The next level of a value, by the step that leads there. It is empty for what cannot be divided.

    Keys outside `shared_keys`, such as random ids, go by their place among such keys.
    """
    if isinstance(value, Mapping):
        others = sorted((key for key in value if key not in shared_keys), key=lambda key: str(value[key]))
        named = {key: value[key] for key in value if key in shared_keys}
        return named | {f"{OTHER_KEY} {place}": [key, value[key]] for place, key in enumerate(others)}
    if isinstance(value, list):
        return dict(enumerate(value))
    if not isinstance(value, str) or (path and str(path[-1]).startswith("⟨part⟩")):
        return {}
    if path and str(path[-1]).startswith("⟨line⟩"):
        return {f"⟨part⟩ {place}": part for place, part in enumerate(_PARTS.split(value))}
    if value.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return {"⟨json⟩": json.loads(value)}
    return {f"⟨line⟩ {place}": line for place, line in enumerate(value.split("\n"))}


def words(text: Any) -> list[str]:
    """An amount such as $1,100.00 is one word."""
    return _WORDS.findall(str(text))


def differ_only_by(one: Any, other: Any, pairs: Collection[tuple[str, str]]) -> bool:
    """Whether each word that differs is one of these pairs: "WEB-4" and "WEB-5", given ("4", "5")."""
    if isinstance(one, dict | list) or isinstance(other, dict | list):
        return False
    left, right = _WORDS.split(str(one)), _WORDS.split(str(other))
    if len(left) == len(right) and all(a == b or (a, b) in pairs for a, b in zip(left, right, strict=True)):
        return True
    codes = ((old, new) for old, new in pairs if len(old) >= _SHORTEST_CODE and len(words(old)) > 1)
    return any(old in str(one) and str(one).replace(old, new) == str(other) for old, new in codes)


def patch_of(before: Any, after: Any, path: Path = ()) -> dict[Path, tuple[Any, ...]]:
    """What an edit did to a JSON object: the new value of each key that it changed, in a tuple. () is a removed key."""
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return {} if before == after and type(before) is type(after) else {path: (after,)}
    patch: dict[Path, tuple[Any, ...]] = {(*path, key): () for key in before.keys() - after.keys()}
    for key, value in after.items():
        patch |= patch_of(before[key], value, (*path, key)) if key in before else {(*path, key): (value,)}
    return patch


def patched(document: dict[str, Any], patch: Mapping[Path, tuple[Any, ...]]) -> dict[str, Any]:
    """A copy of the object, with another's edit made to it."""
    result = deepcopy(document)
    for (*parents, key), value in patch.items():
        holder = result
        for parent in parents:
            if not isinstance(holder.get(parent), dict):
                holder[parent] = {}
            holder = holder[parent]
        holder.pop(key, None)
        holder.update({key: value[0]} if value else {})
    return result


def as_object(text: str | None) -> dict[str, Any] | None:
    """None unless the text is a JSON object."""
    with suppress(ValueError, RecursionError):
        return found if isinstance(found := json.loads(text or ""), dict) else None
    return None


def value_at(document: Any, path: Path) -> tuple[Any, ...]:
    """In a tuple, which is empty if there is no such key."""
    for key in path:
        if not isinstance(document, dict) or key not in document:
            return ()
        document = document[key]
    return (document,)
