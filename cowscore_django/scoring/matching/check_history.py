"""
Read from the journal which operations a lookup owes its result to.

A lookup is answered only at finishing. But the journal has every value that its columns took, and for a JSON key, a
number or a text that can tell more than "the last write did it".
"""

from decimal import Decimal, InvalidOperation
from itertools import pairwise
from typing import Any

from cowscore_django.equality.documents import Path, changed_keys, overlaps
from cowscore_django.protocols.messages import leaves
from cowscore_django.rows.values import decode
from cowscore_django.scoring.inputs.attempt import Step
from cowscore_django.scoring.inputs.goal import Check
from cowscore_django.scoring.inputs.outcome import Row, Version
from cowscore_django.scoring.values.differences import likeness

_TYPO = 0.85  # how alike a text and its mended form are, at least


def last_writes(check: Check, rows: list[Row]) -> list[int]:
    """The operations whose lasting writes to the row itself the lookup reads."""
    numbers = []
    for row, name in _columns(check, rows):
        last = row.versions[-1]
        if paths := check.differs or check.keys.get(name):
            found = [number for path, number in key_writers(row, name, last).items() if overlaps(path, paths)]
            numbers += found if found or row.existed else [row.versions[0].step.number]
        elif step := row.writer(last, name):
            numbers.append(step.number)
    return numbers


def key_writers(row: Row, name: str, version: Version) -> dict[Path, int]:
    """The keys of a JSON column that the session has changed by `version`, each with the last operation to do so."""
    column = row.layout.table.column(name)
    first = previous = decode(column, version.changed.get(name))
    writes: list[tuple[int, list[Path]]] = []
    for step, text in _values(row, name):
        if step.number <= version.step.number:
            writes.append((step.number, changed_keys(previous, previous := decode(column, text))))
    return {
        path: next((number for number, paths in reversed(writes) if overlaps(path, paths)), version.step.number)
        for path in changed_keys(first, decode(column, version.values.get(name)))
    }


def settled_at(check: Check, rows: list[Row]) -> list[int]:
    """As `last_writes` for a lookup that holds, but a text counts from when it was right in all but a typo."""
    columns = _columns(check, rows)
    if len(columns) != 1 or not _is_free_text(*columns[0]):
        return last_writes(check, rows)
    row, name = columns[0]
    values = _values(row, name)
    last = values[-1][1] or ""
    while len(values) > 1 and _says_the_same(check, row, name, values[-2][1] or "", last):
        values.pop()
    return [values[-1][0].number]


def gone_astray(check: Check, rows: list[Row]) -> list[int]:
    """
    For a number that several operations adjusted and that ended wrong: the first to take it away from the expected
    value, or past it, and those that built on that. Empty if each step may have been right until the last.
    """
    columns, wanted = _columns(check, rows), _number(check.expected)
    if len(columns) != 1 or wanted is None:
        return []
    row, name = columns[0]
    if check.lookup != row.layout.field(name) or name in row.layout.pointers or name in row.layout.categories:
        return []
    values = _values(row, name)
    texts = [row.versions[-1].changed.get(name), *(text for _, text in values)]
    if row.layout.table.column(name).kind == "text" or None in (numbers := [_number(text) for text in texts]):
        return []
    astray: list[int] = []
    for (step, _), (old, new) in zip(values, pairwise(n for n in numbers if n is not None), strict=True):
        if new == wanted or any(_number(value) == new for _, value in leaves(step.exchange.arguments)):
            astray = []  # it was right here, or the request gave the number, so nothing earlier lasted
        if astray or not min(old, wanted) <= new <= max(old, wanted):
            astray.append(step.number)
    return astray


def _columns(check: Check, rows: list[Row]) -> list[tuple[Row, str]]:
    """The lookup's columns that the session has left a value in."""
    return [
        (row, name)
        for row in rows
        for name in check.columns
        if name in (row.versions[-1].changed if row.existed else row.versions[-1].values)
    ]


def _values(row: Row, name: str) -> list[tuple[Step, str | None]]:
    """Each value that the session gave a column, with its operation."""
    return [(each.step, each.values.get(name)) for each in row.versions if row.writer(each, name) is each.step]


def _is_free_text(row: Row, name: str) -> bool:
    layout = row.layout
    is_code = name in layout.categories or name in layout.pointers
    return layout.table.column(name).kind == "text" and not is_code and bool(_values(row, name))


def _says_the_same(check: Check, row: Row, name: str, earlier: str, last: str) -> bool:
    field, expected = row.layout.field(name), str(check.expected)
    if check.lookup.startswith("not ") or not earlier.strip():
        return False
    return (
        (check.lookup == field and row.layout.modes.get(name) == "text")
        or (check.lookup == f"{field}__contains" and expected in earlier)
        or (check.lookup == f"{field}__icontains" and expected.casefold() in earlier.casefold())
        or (" " in last and likeness(earlier, last) >= _TYPO)
    )


def _number(value: Any) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
