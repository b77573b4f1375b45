"""Answer a frozen task's lookups on a session's data, in the shapes of `scoring.inputs.goal`."""

from collections.abc import Iterable
from typing import Any

from cowscore_django.context import outside
from cowscore_django.errors import Conflict
from cowscore_django.host.generic_keys import generic_key_fields
from cowscore_django.host.models import key_fields, table_owners
from cowscore_django.models import Session
from cowscore_django.rows.net import NetRow
from cowscore_django.suites.expectations import subjects
from cowscore_django.suites.expectations.checker import Checker
from cowscore_django.suites.expectations.links import asked_for, changed_links, with_mirrors
from cowscore_django.suites.fields import Key, find_field, find_model
from cowscore_django.suites.queries.conditions import Clause
from cowscore_django.suites.relations import relation_of
from cowscore_django.suites.tenants import in_tenant
from cowscore_django.suites.written import SessionChanges

Json = dict[str, Any]


def evaluate(session: Session) -> Json:
    """
    What the frozen task's expectations find. Runs inside the session, at finishing.

    Raises TaskError for the task's faults, and Conflict when production has made it impossible.
    """
    frozen = session.frozen_task
    if not frozen.get("expect") and not frozen.get("allow"):
        return {}
    written = SessionChanges(session)
    found: Json = {"expectations": [], "allow": []}
    for entry in frozen["expect"]:
        with subjects.blaming(f'The expectation "{entry["name"]}"'):
            evaluator = _Evaluator(entry, written, frozen["compare"], frozen.get("tenant"))
            evaluator.refuse_if_production_moved()
            found["expectations"].append(evaluator.expectation())
    for number, entry in enumerate(frozen["allow"], 1):
        with subjects.blaming(f"Entry {number} of allow"):
            found["allow"] += _Evaluator(entry, written, frozen["compare"], frozen.get("tenant")).allowances()
    return found


class _Evaluator:
    """Evaluates one entry of `expect` or `allow`."""

    def __init__(self, entry: Json, written: SessionChanges, compare: dict[str, str], tenant: str | None) -> None:
        self.tenant = tenant
        self.entry, self.written, self.action = entry, written, entry["action"]
        self.model = find_model(entry["model"])
        self.checker = Checker(self.model, entry["wanted"], compare)
        self.named = [group.first.fields[0] for clause in self.checker.clauses for group in clause.groups]
        self.loose = [find_field(self.model, name) for name in entry["may_change"]]
        self.changed = written.of(self.model)

    def refuse_if_production_moved(self) -> None:
        """Raise Conflict if production deleted a target, or changed one that was right. The agent did not fail."""
        rows = {tuple(row["key"]): row for row in self.entry["rows"] or ()}
        hidden = set(map(tuple, self.entry.get("hidden", ())))
        untouched = [key for key in rows if key not in self.changed and key not in hidden]
        if not untouched:
            return
        with outside(), in_tenant(self.tenant):
            living = self.checker.living(untouched)
            lost = dict.fromkeys(set(untouched).difference(living), "deleted")
            for clause, before in zip(self.checker.clauses, self.entry["before"], strict=True):
                was_right = list(set(map(tuple, before["ok"])).intersection(living))
                lost |= dict.fromkeys(set(was_right) - self.checker.meeting(clause, was_right), "changed")
        if lost and len(rows) - len(lost) < (len(rows) if self.entry["min"] is None else self.entry["min"]):
            key = min(lost)
            raise Conflict(
                f'{self.entry["model"]} "{rows[key].get("name") or ", ".join(map(str, key))}", which the expectation '
                f'"{self.entry["name"]}" is about, was {lost[key]} in the real data while the session was open.'
            )

    def expectation(self) -> Json:
        return {
            "name": self.entry["name"],
            "action": self.action,
            "table": self.written.table(self.model),
            "model": self.entry["model"],
            "subjects": self.subjects(),
            "wanted": {clause.name: self.checker.expected(clause) for clause in self.checker.clauses},
            "may_change": self.columns(self.loose),
            "minimum": self.entry["min"],
            "maximum": self.entry["max"],
            "after": self.entry["after"],
        }

    def allowances(self) -> list[Json]:
        fitting = [subject for subject in self.subjects() if all(check["ok"] for check in subject["checks"])]
        any_column = self.action != "update" or not (self.named or self.loose)
        own = {
            "action": self.action,
            "tables": [self.written.table(owner) for owner in table_owners(self.model)],
            "rows": [row for subject in fitting for row in subject["rows"]],
            "columns": None if any_column else self.columns(self.named + self.loose),
        }
        if self.entry["rows"] is None and not self.named:
            own["rows"] = None  # any row, even one that was changed and changed back
        links = [row for subject in fitting for check in subject["checks"] for row in check["links"]]
        links += [row for subject in fitting for row in subject["free"]]
        tables = sorted({row["table"] for row in links})
        actions = ("insert", "update", "delete") if links else ()
        return [own, *({"action": action, "tables": tables, "rows": links, "columns": None} for action in actions)]

    def subjects(self) -> list[Json]:
        free = self.free()
        rows = self.entry["rows"]
        if rows is None:
            rows = subjects.describe(self.model, self.candidates(free), named=False)
        keys = [tuple(row["key"]) for row in rows]
        living = self.checker.living(keys) if self.checker.clauses else []
        checks = [self.check(index, clause, keys, living) for index, clause in enumerate(self.checker.clauses)]
        return [
            {
                "rows": self.row_keys(row),
                "name": row.get("name", ""),
                "checks": [check[key] for check in checks],
                "free": _row_keys(free.get(key, ())),
            }
            for key, row in zip(keys, rows, strict=True)
        ]

    def candidates(self, free: dict[Key, list[NetRow]]) -> list[Key]:
        """The rows to check when there is no `where`: the new rows, or those whose columns or links changed."""
        if self.action == "insert":
            own = table_owners(self.model)[0]
            return self.checker.living([key for key, row in self.written.in_table(own) if row.action == "insert"])
        keys = dict.fromkeys([*self.changed, *free])
        for relation in filter(None, map(relation_of, self.named)):
            changed = changed_links(self.written, relation, self.model)
            keys.update({key: None for key, links in changed.items() if not all(link.readded for link in links)})
        created = {key for key, rows in self.changed.items() if all(row.action == "insert" for row in rows)}
        return [key for key in keys if key not in created]

    def check(self, index: int, clause: Clause, keys: list[Key], living: list[Key]) -> dict[Key, Json]:
        before = self.entry["before"][index] if "before" in self.entry else None
        was_ok = set(map(tuple, before["ok"])) if before else set()
        ok, actual = self.checker.meeting(clause, living), self.checker.actual(clause, living)
        columns = self.columns(group.first.fields[0] for group in clause.groups)
        if self.action == "update" and self.checker.is_reworded(clause):
            written = {key for key, rows in self.changed.items() if any(columns[0] in row.after for row in rows)}
            ok &= was_ok | written
        links = [
            asked_for(self.written, group, clause.negated, before and set(map(tuple, before["links"][number])))
            for number, group in enumerate(clause.groups)
        ]
        common = {"lookup": clause.name, "expected": self.checker.expected(clause), "columns": columns}
        return {
            key: common
            | {"ok": key in ok, "ok_before": key in was_ok, "actual": actual.get(key)}
            | {"links": _row_keys(row for found in links for row in found.get(key, ()))}
            for key in keys
        }

    def free(self) -> dict[Key, list[NetRow]]:
        """For each row, the related rows that may change freely: its links under `may_change`, say."""
        meta, fields = self.model._meta, list(self.loose)
        unlimited = "name" not in self.entry and self.action == "update" and not (self.named or self.loose)
        if self.action == "insert" or unlimited:
            fields += [field for field in meta.many_to_many if field not in self.named]
        found: dict[Key, list[NetRow]] = {}
        for relation in filter(None, (relation_of(field) for field in fields if field.related_model)):
            changed = changed_links(self.written, relation, self.model)
            for key, links in changed.items():
                found.setdefault(key, []).extend(with_mirrors(relation, changed, links))
        if self.action == "insert":  # a subclass's row belongs to the same object: a BlogPost's, to its Page
            for child in meta.apps.get_models():
                if issubclass(child, table_owners(self.model)[0]) and child._meta.db_table != meta.db_table:
                    for key, row in self.written.in_table(child):
                        found.setdefault(key, []).append(row)
        return found

    def row_keys(self, row: Json) -> list[Json]:
        own, *parents = table_owners(self.model)
        keys = [row["key"], *([key] for key in row.get("parents") or row["key"] * len(parents))]
        return [
            {"table": self.written.table(owner), "key": dict(zip(self.columns(key_fields(owner)), key, strict=False))}
            for owner, key in zip([own, *parents], keys, strict=True)
        ]

    def columns(self, fields: Iterable[Any]) -> list[str]:
        found = []
        for field in fields:
            if generic := generic_key_fields(field):
                found += [self.written.column(part) for part in generic]
            elif getattr(field, "column", None) and not field.many_to_many:
                found.append(self.written.column(field))
        return list(dict.fromkeys(found))


def _row_keys(rows: Iterable[NetRow]) -> list[Json]:
    return [{"table": row.table, "key": row.key} for row in rows]
