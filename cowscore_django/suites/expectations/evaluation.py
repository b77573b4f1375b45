"""Answer a frozen task's lookups on a session's data, in the shapes of `scoring.inputs.goal`."""

from typing import Any

from cowscore_django.equality.documents import Path, is_within
from cowscore_django.host.models import key_fields, table_owners
from cowscore_django.models import Session
from cowscore_django.rows.net import NetRow
from cowscore_django.suites.expectations import excuses, moves, subjects
from cowscore_django.suites.expectations.answers import Answers, row_keys
from cowscore_django.suites.expectations.checker import Checker
from cowscore_django.suites.expectations.excuses import Excuses, applies
from cowscore_django.suites.expectations.json_keys import named_keys
from cowscore_django.suites.expectations.links import changed_links, with_mirrors
from cowscore_django.suites.expectations.production import Production, Target
from cowscore_django.suites.expectations.real_data import RealData
from cowscore_django.suites.fields import Key, find_field, find_model
from cowscore_django.suites.queries.conditions import clauses
from cowscore_django.suites.relations import relation_of
from cowscore_django.suites.written import SessionChanges, is_removed

Json = dict[str, Any]


def evaluate(session: Session, real: RealData) -> Json:
    """What the entries of `expect` and `allow` that are about rows find."""
    frozen = session.frozen_task
    if not frozen.get("expect") and not frozen.get("allow"):
        return {}
    written, excused = SessionChanges(session), Excuses()
    found: Json = {"expectations": [], "allow": []}
    evaluators = []
    for entry in frozen["expect"]:
        with subjects.blaming(f'The expectation "{entry["name"]}"'):
            evaluators.append(evaluator := _Evaluator(entry, written, frozen, excused, real))
            found["expectations"].append(evaluator.expectation())
    # The rest decide only if the session did some of that kind of work: three entries that each close one issue, say.
    earned = {(each.action, each.model) for each in evaluators if each.earned}
    for each in evaluators:
        if each.production.nothing_left and (each.action, each.model) not in earned:
            raise each.production.nothing_left
    for number, entry in enumerate(frozen["allow"], 1):
        with subjects.blaming(f"Entry {number} of allow"):
            found["allow"] += _Evaluator(entry, written, frozen, excused, real).allowances()
    return found | {"excused": excused.as_json()}


class _Evaluator:
    """Evaluates one entry of `expect` or `allow`."""

    def __init__(self, entry: Json, written: SessionChanges, frozen: Json, excused: Excuses, real: RealData) -> None:
        self.entry, self.written, self.frozen, self.excused = entry, written, frozen, excused
        self.action, self.model = entry["action"], find_model(entry["model"])
        self.checker = Checker(self.model, entry["wanted"], frozen["compare"])
        self.answers = Answers(entry, self.checker, written, frozen.get("tenant"), excused)
        self.production = Production(entry, self.checker, real, excused)
        self.named = [group.first.fields[0] for clause in self.checker.clauses for group in clause.groups]
        self.loose = [find_field(self.model, name) for name in entry["may_change"]]
        self.changed, self.columns = self.answers.changed, written.columns
        self.free = self.free_rows()
        self.earned = False
        may_move = "name" in entry and self.action != "update" and applies(excuses.MOVED_LINK)
        self.repointed = moves.repointed(written, self.model, frozen) if may_move else []

    def expectation(self) -> Json:
        # A row that has entered this `where` may have been changed for another expectation, which it was in all along.
        alike = [entry for entry in self.frozen["expect"] if entry["model"] == self.entry["model"]]
        others = {tuple(row["key"]) for entry in alike for row in entry["rows"] or ()}
        targets = [
            target
            for target in self.targets()
            if not target.entered or (target.worked_on and (target.right or target.key not in others))
        ]
        if self.action == "insert":
            self.production.settle_create(targets)
        elif self.entry["rows"] is not None:
            targets = self.production.settle(targets)
        self.earned = any(target.earned for target in targets)
        return {
            "name": self.entry["name"],
            "action": self.action,
            "table": self.written.table(self.model),
            "model": self.entry["model"],
            "subjects": [self.subject(target) for target in targets],
            "wanted": {clause.name: self.checker.expected(clause) for clause in self.checker.clauses},
            "may_change": self.columns(self.loose),
            "minimum": self.production.minimum,
            "maximum": self.entry["max"],
            "after": self.entry["after"],
        }

    def allowances(self) -> list[Json]:
        targets = [target for target in self.targets() if all(check["ok"] for check in target.checks)]
        fitting = [self.subject(target) for target in targets if not self.changes_other_keys(target)]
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

    def changes_other_keys(self, target: Target) -> bool:
        """For `allow`: whether the session changed a key of a JSON column that no entry of the task names."""
        columns = {column for check in target.checks for column, _ in check["keys"]} - set(self.columns(self.loose))
        if self.action != "update" or not columns:
            return False
        named: dict[str, list[Path]] = {}
        for entry in self.frozen["expect"] + self.frozen["allow"]:
            for clause in clauses(self.model, entry["wanted"]) if entry["model"] == self.entry["model"] else ():
                for field, path in named_keys(clause):
                    for column in self.columns([field]):
                        named.setdefault(column, []).append(path)
        return not all(
            is_within(path, named[column])
            for row in self.changed.get(target.key, ())
            for column in columns
            for path in self.written.changed_keys(row, column)
        )

    def targets(self) -> list[Target]:
        """The rows that `where` found, and those that the session worked on and it finds now. Or else `candidates`."""
        found, entrants = self.entry["rows"], []
        if found is None:
            found = subjects.describe(self.model, self.candidates(), named=False)
        else:
            known = {tuple(row["key"]) for row in found}
            entrants = self.production.entrants([key for key in self.candidates() if key not in known])
        rows = {tuple(row["key"]): row for row in (*found, *entrants)}
        entered, moved = {tuple(row["key"]) for row in entrants}, self.follow_moves(rows)
        living = self.checker.living(list(rows)) if self.checker.clauses else []
        answers = [self.answers.check(index, rows, living) for index in range(len(self.checker.clauses))]
        targets = []
        for key, row in rows.items():
            checks = [answer[key] for answer in answers]
            for check in checks if key in moved else ():
                check["links"] += row_keys([*self.changed[moved[key]], *self.changed[key]])
            written = [self.answers.wrote(key, check) for check in checks]
            removed = is_removed(self.model, self.changed.get(key, [])) or key in self.repointed
            targets.append(Target(row, checks, written, removed, self.action == "delete", key in entered, key in moved))
        return targets

    def follow_moves(self, rows: dict[Key, Json]) -> dict[Key, Key]:
        """Replace each link in `rows` that was removed and added elsewhere. Maps the new keys to the old ones."""
        if self.action != "update" or "name" not in self.entry or not applies(excuses.MOVED_LINK):
            return {}
        found = moves.successors(self.written, self.model, list(rows), self.columns(self.named + self.loose))
        for old, new in found.items():
            row = rows.pop(old)
            rows[new] = row | {"key": list(new)}
            self.excused.add(self.model, row, "", excuses.MOVED_LINK, "removed, and added again with another end")
        return {new: old for old, new in found.items()}

    def subject(self, target: Target) -> Json:
        if target.entered and (target.right or not target.checks):
            self.production.note_entrant(target.row)
        if (repointed := target.key in self.repointed) and self.action == "delete":
            why = "pointed elsewhere, rather than removed and added there"
            self.excused.add(self.model, target.row, "", excuses.MOVED_LINK, why)
        return {
            "rows": self.row_keys(target.row),
            "name": target.row.get("name", ""),
            "checks": target.checks,
            "free": row_keys(self.free.get(target.key, ())),
        } | ({"repointed": True} if repointed else {})

    def candidates(self) -> list[Key]:
        """The rows that the session worked on: the new ones, or those whose columns or links changed."""
        if self.action == "insert":
            own = table_owners(self.model)[0]
            new = [key for key, row in self.written.in_table(own) if row.action == "insert"]
            return self.checker.living(new + self.repointed)
        keys = dict.fromkeys([*self.changed, *self.free])
        for relation in filter(None, map(relation_of, self.named)):
            changed = changed_links(self.written, relation, self.model)
            keys.update({key: None for key, links in changed.items() if not all(link.readded for link in links)})
        created = {key for key, rows in self.changed.items() if all(row.action == "insert" for row in rows)}
        return [key for key in keys if key not in created]

    def free_rows(self) -> dict[Key, list[NetRow]]:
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
