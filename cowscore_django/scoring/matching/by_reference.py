"""What a reference asks for: one item for each row of its outcome."""

from collections import Counter
from decimal import Decimal
from typing import Any

from cowscore_django.equality.variations import patch_of, value_at, words
from cowscore_django.rows.values import decode
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.attempt import Step
from cowscore_django.scoring.inputs.names import key_text
from cowscore_django.scoring.inputs.outcome import Row
from cowscore_django.scoring.matching.items import Item, mean
from cowscore_django.scoring.matching.tolerance import Tolerance
from cowscore_django.scoring.values.comparer import RowComparer


def reference_items(comparer: RowComparer, tolerance: Tolerance) -> tuple[list[Item], list[Row]]:
    """The items, and the reference's rows that need none because production has dealt with them."""
    reference = comparer.reference.outcome
    met = reference.attempt.met if excuses.ALREADY_DONE not in reference.layouts.rules.off else ()
    items, done = [], []
    for row in (row for row in reference.rows if row.action):
        untouched = row not in comparer.partners or not comparer.partners[row].action
        if met and untouched and (row.layout.name, key_text(row.key)) in met:
            done.append(row)
        else:
            items.append(_item(comparer, row, tolerance))
    return items, done


def _item(comparer: RowComparer, expected: Row, tolerance: Tolerance) -> Item:
    """Compare each version of the agent's row with the reference's, to see which operations helped or harmed."""
    wanted, row = expected.image, comparer.partners.get(expected)
    assert wanted.action
    item = Item("required", expected.layout, wanted.action, expected.key if expected.existed else {}, wanted=wanted)
    if row is None:
        return item
    item.rows = [row]
    right: set[str] = set()
    ever_right: set[str] = set()
    for version in row.versions:
        number = version.step.number
        if version.action != wanted.action:
            item.history.append((number, None))
            item.column_scores, right = {}, set()
            continue
        scores = comparer.column_scores(expected, row, version)
        if version.action == "update":
            excused = {name for name in scores if name not in wanted.changed and tolerance.column(row, name)}
            excused.update(tolerance.loose.get(row, ()))
            scores = {name: score for name, score in scores.items() if name not in excused}
        # A column that both comparer leave at its default has no score, and is right.
        mended = {
            name for name, score in item.column_scores.items() if score < 1 and name not in scores and not row.existed
        }
        now_right = {name for name, score in scores.items() if score == 1}
        appeared = item.similarity is None and version.action != "update"
        if appeared or mended or now_right - right:
            item.helped.add(number)
        item.history.append((number, mean(list(scores.values()))))
        item.column_scores, right = scores, now_right
        ever_right |= right
    if item.similarity is not None:
        item.key = row.key
    _blame_wrong_columns(item, comparer, expected, ever_right)
    item.blame_loss()
    return item


def _blame_wrong_columns(item: Item, comparer: RowComparer, expected: Row, ever_right: set[str]) -> None:
    """Blame the last operation that wrote each wrong column, and note where a wrong JSON document differs."""
    row = item.rows[0]
    last = row.versions[-1]
    for name, score in item.column_scores.items():
        if name not in row.layout.table.by_name:  # a comparator scored the whole row
            item.blamed.update([last.step.number] if score < 1 else [])
            continue
        if score < 1 and row.layout.table.column(name).kind == "json" and name not in row.layout.modes:
            item.difference_paths[name] = comparer.first_difference(expected, row, name)
        if score < 1 and (name in ever_right or not _unfinished(expected, row, name)):
            steps = _wrong_adjustments(expected, row, name) or _wrong_keys(expected, row, name)
            item.blamed.update(steps or [(row.writer(last, name) or last.step).number])


def _writes(row: Row, name: str) -> list[tuple[Step, Any, Any]]:
    """Each operation that changed a column, with its value before and after."""
    column, found = row.layout.table.column(name), []
    old = next((version.changed[name] for version in row.versions if name in version.changed), None)
    for version in row.versions:
        if (new := version.values.get(name)) != old:
            found.append((version.step, decode(column, old), decode(column, new)))
        old = new
    return found


def _wrong_adjustments(expected: Row, row: Row, name: str) -> list[int]:
    """Of several additions to a number, those that the reference does not have. The others only pass the mistake on."""
    column, writes = row.layout.table.column(name), _writes(row, name)
    if column.kind not in ("int", "decimal", "float") or column.references or len(writes) < 2:
        return []
    if len(writes) != len(_writes(expected, name)):
        return []
    if f" {' '.join(words(writes[-1][2]))} " in writes[-1][0].argument_words:
        return []  # the last request set the number itself
    right, wrong = (
        Counter(Decimal(str(new or 0)) - Decimal(str(old or 0)) for _, old, new in _writes(expected, name)),
        [],
    )
    for step, old, new in writes:
        amount = Decimal(str(new or 0)) - Decimal(str(old or 0))
        right[amount] -= 1
        wrong += [step.number] if right[amount] < 0 else []
    return wrong


def _wrong_keys(expected: Row, row: Row, name: str) -> list[int]:
    """For each wrong key of a JSON object, the last operation that changed it."""
    column, writes = row.layout.table.column(name), _writes(row, name)
    if column.kind != "json" or len(writes) < 2:
        return []
    last_writers = (
        next((step.number for step, old, new in reversed(writes) if value_at(old, path) != value_at(new, path)), 0)
        for path in patch_of(decode(column, expected.image.values.get(name)), writes[-1][2])
    )
    return [number for number in last_writers if number]


def _unfinished(expected: Row, row: Row, name: str) -> bool:
    """
    Whether the column is wrong only because the agent stopped early, so that no operation is to blame. For example,
    the reference creates an issue and then assigns it, and the agent only creates it.
    """
    last = row.versions[-1]
    if row.existed:
        return name not in last.changed
    set_later = name in expected.image.writers and name not in last.writers
    return set_later and expected.versions[0].values.get(name) == last.values.get(name)
