"""What a reference asks for: one item for each row of its outcome."""

from cowscore_django.scoring.inputs.outcome import Outcome, Row
from cowscore_django.scoring.matching.items import Item, mean
from cowscore_django.scoring.matching.pairs import pair
from cowscore_django.scoring.matching.tolerance import Tolerance
from cowscore_django.scoring.values.comparer import RowComparer


def reference_items(reference: Outcome, agent: Outcome, tolerance: Tolerance) -> list[Item]:
    comparer = pair(reference, agent)
    return [_item(comparer, row, tolerance) for row in reference.rows if row.action]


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
        elif score < 1 and (name in ever_right or not _unfinished(expected, row, name)):
            item.blamed.add((row.writer(last, name) or last.step).number)
        if score < 1 and row.layout.table.column(name).kind == "json" and name not in row.layout.modes:
            item.difference_paths[name] = comparer.first_difference(expected, row, name)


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
