"""Answer one clause of `set` or `values` for each row, in the shape of `scoring.inputs.goal.Check`."""

from collections.abc import Iterable
from typing import Any

from cowscore_django.conf import config
from cowscore_django.equality import spelling
from cowscore_django.equality.documents import Path, changed_keys, overlaps
from cowscore_django.rows.net import NetRow
from cowscore_django.suites.expectations import excuses, moves
from cowscore_django.suites.expectations.checker import Checker
from cowscore_django.suites.expectations.excuses import Excuses, applies
from cowscore_django.suites.expectations.json_keys import named_keys, whole_documents
from cowscore_django.suites.expectations.links import asked_for
from cowscore_django.suites.fields import Key
from cowscore_django.suites.queries.conditions import Clause, own_fields
from cowscore_django.suites.written import SessionChanges

Json = dict[str, Any]

_MOST_KEYS = 20
_SPELLINGS = {
    spelling.LINE_ENDINGS: "it differs from the expected value only in its line endings",
    spelling.EMPTY_TEXT: "one side is NULL and the other is empty text",
    spelling.ROUNDING: "it differs from the expected value only by a float's rounding",
}


class Answers:
    def __init__(
        self, entry: Json, checker: Checker, written: SessionChanges, tenant: str | None, excused: Excuses
    ) -> None:
        self.entry, self.checker, self.written, self.tenant, self.excused = entry, checker, written, tenant, excused
        self.model, self.changed = checker.model, written.of(checker.model)

    def check(self, index: int, rows: dict[Key, Json], living: list[Key]) -> dict[Key, Json]:
        clause = self.checker.clauses[index]
        before = self.entry["before"][index] if "before" in self.entry else None
        was_ok = set(map(tuple, before["ok"])) if before else set()
        ok, actual = self.checker.meeting(clause, living), self.checker.actual(clause, living)
        common = {
            "lookup": clause.name,
            "expected": self.checker.expected(clause),
            "columns": self.written.columns(group.first.fields[0] for group in clause.groups),
            "keys": list(self.keys(clause).items()),
        }
        for key, rule in self.checker.respelt(clause, [key for key in living if key in ok]).items():
            self.excused.add(self.model, rows[key], clause.name, rule, _SPELLINGS[rule])
        if self.entry["action"] == "update" and self.checker.is_reworded(clause):
            ok = {key for key in ok if key in was_ok or self.wrote(key, common)}
        documents = whole_documents(clause, [key for key in living if key not in ok])
        differs = {key: changed_keys(*pair, config().rules_off) for key, pair in documents.items()}
        for key in self._only_siblings_differ(index, differs):
            ok.add(key)
            why = "the keys that differ were right at opening, and only production has changed them"
            self.excused.add(self.model, rows[key], clause.name, excuses.SIBLING_KEY, why)
        links = self._links(clause, before, rows)
        return {
            key: common
            | {"ok": key in ok, "ok_before": key in was_ok, "actual": actual.get(key)}
            | {"links": row_keys(row for found in links for row in found.get(key, ()))}
            | ({"differs": differs[key][:_MOST_KEYS]} if key in differs and key not in ok else {})
            for key in rows
        }

    def keys(self, clause: Clause) -> dict[str, list[Path]]:
        """The JSON columns of which the clause reads only some keys, with those keys."""
        found: dict[str, list[Path]] = {}
        for field, path in named_keys(clause):
            for column in self.written.columns([field]):
                found.setdefault(column, []).append(path)
        return {column: paths for column, paths in found.items() if all(paths)}

    def wrote(self, key: Key, check: Json) -> bool:
        """Whether the session changed a column, a JSON key or a link that the check reads."""
        keys = dict(check["keys"])
        return bool(check.get("links")) or any(
            column not in keys or any(overlaps(path, keys[column]) for path in self.written.changed_keys(row, column))
            for row in self.changed.get(key, ())
            for column in self.written.differing(row).intersection(check["columns"])
        )

    def _only_siblings_differ(self, index: int, differs: dict[Key, list[Path]]) -> list[Key]:
        """The rows whose document is wrong only in keys that were right at opening, and that the session left alone."""
        if not differs or "baseline" not in self.entry or not applies(excuses.SIBLING_KEY):
            return []
        to_change = {tuple(key): list(map(tuple, paths)) for key, paths in self.entry["baseline"][index]["to_change"]}
        column = self.written.column(self.checker.clauses[index].groups[0].first.fields[0])
        found = []
        for key in differs.keys() & to_change.keys():
            own = [path for row in self.changed.get(key, ()) for path in self.written.changed_keys(row, column)]
            if own and differs[key] and not any(overlaps(path, own + to_change[key]) for path in differs[key]):
                found.append(key)
        return sorted(found)

    def _links(self, clause: Clause, before: Json | None, rows: dict[Key, Json]) -> list[dict[Key, list[NetRow]]]:
        """The changed links that the clause asks for, and those that rows gave up to move to them."""
        found = [
            asked_for(self.written, group, clause.negated, set(map(tuple, before["links"][number])) if before else None)
            for number, group in enumerate(clause.groups)
        ]
        group = clause.groups[0]
        if group.relation and not clause.negated and applies(excuses.MOVED_LINK):
            in_where = group.first.fields[0] in own_fields(self.model, self.entry.get("where"))
            found.append(moves.vacated(self.written, group, found[0], in_where, self.tenant))
            for key in sorted(found[-1].keys() & rows.keys()):
                why = "it has one such link at a time, so it lost the old one to gain the new"
                self.excused.add(self.model, rows[key], clause.name, excuses.MOVED_LINK, why)
        return found


def row_keys(rows: Iterable[NetRow]) -> list[Json]:
    return [{"table": row.table, "key": row.key} for row in rows]
