"""Rows and values as people read them: masked, cut short, and with names in place of keys."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from cowscore_django.host.conventions import TITLES
from cowscore_django.rows.changes import Values
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.attempt import MASK
from cowscore_django.scoring.inputs.clock import Clock
from cowscore_django.scoring.inputs.goal import Check
from cowscore_django.scoring.inputs.names import Names, key_text
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.inputs.rules import Layout
from cowscore_django.scoring.matching.items import Item
from cowscore_django.scoring.report.earlier_names import names_before
from cowscore_django.scoring.report.texts import as_text, cut, look_alike, told_apart
from cowscore_django.scoring.values.comparer import WHOLE_ROW

Show = Callable[[Table, Values], dict[str, Any]]
_LONGEST_NAME = 80


class Wording:
    def __init__(self, names: Names, show: Show, clock: Clock | None, outcome: Outcome | None = None) -> None:
        self.names, self.show, self._outcome = names, show, outcome
        self.clock = clock  # the reference's

    @cached_property
    def _names_at_opening(self) -> Names:
        if self._outcome is None:
            return self.names
        changes = [change for step in self._outcome.steps for change in step.changes]
        return names_before(self.names, changes, self._outcome.attempt.tables, self.show)

    def row(self, item: Item) -> dict[str, Any]:
        """The fields of a `models.ComparedRow`."""
        layout = item.layout
        return {
            "state": item.state,
            "action": item.action,
            "table": layout.name,
            "model": layout.table.model or "",
            "key": self._shown(layout, item.key),
            "name": self.name(item),
            "operation": item.operation,
            "expectation": item.expectation.name if item.expectation else "",
            "similarity": item.similarity if item.state in ("matched", "wrong") else None,
            "fields": self.fields(item),
        }

    def name(self, item: Item) -> str:
        layout = item.layout
        version = item.rows[0].image if item.rows and item.state != "missing" else item.wanted
        values = version.values if version else {}
        key = item.key or {name: values.get(name) for name in layout.table.key}
        name = item.name or self.names.row(layout.name, key)
        if not name and layout.link and all(column in layout.pointers for column in layout.link) and values:
            return (
                f"the link between {' and '.join(map(str, self._values(layout, values, list(layout.link)).values()))}"
            )
        titles = [column for column in TITLES if values.get(column) and column not in layout.traits.secret]
        name = name or next(iter(self._values(layout, values, titles[:1]).values()), None)
        if name:
            return f'{layout.noun} "{cut(name, _LONGEST_NAME)}"'
        return f"{layout.noun} {key_text(self._shown(layout, item.key))}".strip()

    def fields(self, item: Item) -> list[dict[str, Any]]:
        fields = self._lookups(item)
        if item.state == "missing":
            return fields + (self._one_sided(item.layout, item.wanted, "expected") if item.wanted else [])
        if item.state == "extra" and not item.column_scores:
            return self._one_sided(item.layout, item.rows[0].image, "actual") if item.rows else []
        for row in item.rows:
            fields += self._compared(item, row)
        return sorted(fields, key=lambda entry: entry["ok"])

    def _lookups(self, item: Item) -> list[dict[str, Any]]:
        if item.checks or not item.expectation:
            return [_checked(check) for check in item.checks]
        return [
            {"field": name, "ok": False, "expected": as_text(value)} for name, value in item.expectation.wanted.items()
        ]

    def _compared(self, item: Item, row: Row) -> list[dict[str, Any]]:
        """An entry for each scored column, with its value before, its expected and actual value, and its writer."""
        layout, last, wanted = row.layout, row.versions[-1], item.wanted
        scores = {name: score for name, score in item.column_scores.items() if wanted or name in last.changed}
        if wanted and WHOLE_ROW in scores:
            differing = [name for name in layout.compared if wanted.values.get(name) != last.values.get(name)]
            scores = dict.fromkeys(differing, scores[WHOLE_ROW])
        old = last.values | last.changed
        expected, actual = (old | wanted.values, wanted.changed | last.values) if wanted else (old, last.values)
        texts = {"before": self._values(layout, old, list(scores), at_opening=True) if row.existed else {}}
        texts["actual"] = self._values(layout, actual, list(scores))
        differing = [name for name in scores if expected.get(name) != actual.get(name)]
        texts["expected"] = {name: text for name, text in texts["actual"].items() if name not in differing}
        texts["expected"] |= self._values(layout, expected, differing, at_opening=not wanted)
        for name in differing:
            pair = texts["expected"].get(name), texts["actual"].get(name)
            if scores[name] < 1 and MASK not in pair and look_alike(*pair):
                unchanged = texts["before"].get(name, MASK) == pair[0] and old.get(name) == expected.get(name)
                texts["expected"][name], texts["actual"][name] = self._apart(layout, name, expected, actual, pair[0])
                texts["before"] |= {name: texts["expected"][name]} if unchanged else {}
        places = {}
        for name, path in item.difference_paths.items():
            documents = [self._shown(layout, {name: side.get(name)})[name] for side in (expected, actual)]
            if name in scores and (place := _dig(documents, path)):
                texts["expected"][name], texts["actual"][name] = told_apart(*documents)
                texts["before"].pop(name, None)
                places[name] = place
        texts["expected"] |= self._times(layout, wanted, list(scores))
        entries: dict[str, dict[str, Any]] = {n: {"field": layout.field(n), "ok": m == 1} for n, m in scores.items()}
        writers = {name: step.number for name in scores if (step := row.writer(last, name))}
        parts: dict[str, Mapping[str, object]] = {**texts, "at": places, "operation": writers}
        for part, values in parts.items():
            for name, value in values.items():
                entries[name][part] = value
        return list(entries.values())

    def _apart(self, layout: Layout, name: str, one: Values, other: Values, text: str | None) -> tuple[Any, Any]:
        """Two values of a column that both read as `text`. Related rows of one name are told apart by their keys."""
        first, second = (self._shown(layout, {name: side.get(name)})[name] for side in (one, other))
        if name in layout.pointers and None not in (first, second):
            return f"{text} ({first})", f"{text} ({second})"
        return told_apart(first, second)

    def _one_sided(self, layout: Layout, version: Version, side: str) -> list[dict[str, Any]]:
        """The fields of a missing or an extra row, which has no partner. `side` is "expected" or "actual"."""
        names = list(version.changed)
        if version.action == "insert":
            telling = [name for name in layout.compared if not layout.at_default(name, version.values.get(name))]
            names = [name for name in telling if name not in layout.random and name not in layout.stamps]
        before = self._values(layout, version.changed, names, at_opening=True)
        values = self._values(layout, version.values, names)
        values |= self._times(layout, version if side == "expected" else None, names)
        return [
            {"field": layout.field(name), "ok": False, side: value} | ({"before": before[name]} if before else {})
            for name, value in values.items()
        ]

    def _times(self, layout: Layout, wanted: Version | None, names: list[str]) -> dict[str, str]:
        """Show "now" for a time that only says when the reference was recorded."""
        if not wanted or not self.clock:
            return {}
        written = [name for name in names if wanted.action == "insert" or name in wanted.changed]
        times = [name for name in written if layout.table.column(name).kind == "datetime"]
        return {name: "now" for name in times if self.clock.is_now(wanted.values.get(name))}

    def _values(
        self, layout: Layout, values: Values, names: list[str], at_opening: bool = False
    ) -> dict[str, str | None]:
        shown = self._shown(layout, {name: values[name] for name in names if name in values})
        for name in layout.pointers.keys() & shown.keys():
            known = self._names_at_opening if at_opening else self.names
            shown[name] = known.target(layout.table, name, values[name]) or shown[name]
        return {name: as_text(value) for name, value in shown.items()}

    def _shown(self, layout: Layout, values: Values) -> dict[str, Any]:
        table = layout.table
        if not table.columns:  # nobody wrote to it, but its key can still be a secret
            table = replace(table, columns=tuple(map(table.column, values)))
        shown = self.show(table, values) if values else {}
        return shown | {name: MASK for name in layout.traits.secret if values.get(name)}


def _checked(check: Check) -> dict[str, Any]:
    values = [check.expected, check.actual]
    place = _dig(values, list(check.differs[0])) if check.differs else ""
    expected, actual = map(as_text, values) if check.ok or check.lookup.startswith("not ") else told_apart(*values)
    return {"field": check.lookup, "ok": check.ok, "expected": expected, "actual": actual} | (
        {"at": place} if place else {}
    )


def _dig(documents: list[Any], path: list[str | int]) -> str:
    """Follow a path into both documents as far as both go, replacing them in the list. Returns the path taken."""
    taken = []
    for key in path:
        if all(isinstance(document, dict) for document in documents):
            documents[:] = [document.get(key) for document in documents]
        elif isinstance(key, int) and all(isinstance(document, list) and key < len(document) for document in documents):
            documents[:] = [document[key] for document in documents]
        else:
            break
        taken.append(str(key))
    return ".".join(taken)
