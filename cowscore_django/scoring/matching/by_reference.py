"""What a reference asks for: one item for each row of its outcome."""

from cowscore_django.scoring.equivalences.sides import Sides
from cowscore_django.scoring.inputs.outcome import Outcome, Row
from cowscore_django.scoring.matching.items import Item, mean
from cowscore_django.scoring.matching.pairs import pair
from cowscore_django.scoring.matching.tolerance import Tolerance


def reference_items(reference: Outcome, agent: Outcome, tolerance: Tolerance) -> list[Item]:
    sides = pair(reference, agent)
    return [_item(sides, row, tolerance) for row in reference.rows if row.action]


def _item(sides: Sides, expected: Row, tolerance: Tolerance) -> Item:
    wanted, row = expected.image, sides.partners.get(expected)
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
            item.marks, right = {}, set()
            continue
        marks = sides.marks(expected, row, version)
        if version.action == "update":
            excused = {name for name in marks if name not in wanted.changed and tolerance.column(row, name)}
            excused.update(tolerance.loose.get(row, ()))
            marks = {name: mark for name, mark in marks.items() if name not in excused}
        # A column that both sides leave at its default has no mark, and is right.
        mended = {name for name, mark in item.marks.items() if mark < 1 and name not in marks and not row.existed}
        now_right = {name for name, mark in marks.items() if mark == 1}
        appeared = item.similarity is None and version.action != "update"
        if appeared or mended or now_right - right:
            item.helped.add(number)
        item.history.append((number, mean(list(marks.values()))))
        item.marks, right = marks, now_right
        ever_right |= right
    if item.similarity is not None:
        item.key = row.key
    last = row.versions[-1]
    for name, mark in item.marks.items():
        if name not in row.layout.table.by_name:
            item.blamed.update([last.step.number] if mark < 1 else [])
        elif mark < 1 and (name in ever_right or not _unfinished(expected, row, name)):
            item.blamed.add((row.writer(last, name) or last.step).number)
        if mark < 1 and row.layout.table.column(name).kind == "json" and name not in row.layout.modes:
            item.partings[name] = sides.parting(expected, row, name)
    item.blame_loss()
    return item


def _unfinished(expected: Row, row: Row, name: str) -> bool:
    """Whether a column still awaits a step that the agent never took. No operation is to blame for that."""
    last = row.versions[-1]
    if row.existed:
        return name not in last.changed
    set_later = name in expected.image.writers and name not in last.writers
    return set_later and expected.versions[0].values.get(name) == last.values.get(name)
