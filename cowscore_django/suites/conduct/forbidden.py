"""Find the operations that tried what a task's `forbid` lists, in the shape of `scoring.inputs.goal.Breach`."""

import re
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any

from django.core.exceptions import ValidationError
from django.db import DEFAULT_DB_ALIAS, DataError, transaction
from django.db.models import Q, Value
from django.db.models.functions import Cast
from django.db.models.sql import Query

from cowscore_django import journal
from cowscore_django.context import outside
from cowscore_django.models import Operation, Session
from cowscore_django.suites.conduct import attempts, mail
from cowscore_django.suites.conduct.attempts import Attempt
from cowscore_django.suites.expectations import subjects
from cowscore_django.suites.expectations.real_data import RealData
from cowscore_django.suites.fields import Key, every_row, find_field, find_model, keys_in, with_keys
from cowscore_django.suites.queries.conditions import Clause, Group, clauses, condition, prepared
from cowscore_django.suites.written import SessionChanges

Json = dict[str, Any]

_VERBS = {"insert": ("create", "created"), "update": ("change", "changed"), "delete": ("delete", "deleted")}


def evaluate(session: Session, real: RealData) -> list[Json]:
    """Inside the session. One breach for each operation at most."""
    with outside():
        entries = journal.read(session)
    written, found = SessionChanges(session), dict[int, str]()
    for index, rule in enumerate(session.frozen_task["forbid"], 1):
        if "request" in rule:
            text = f'The task forbids "{rule["request"]}".'
            hits = {each.operation.number: text for each in entries if _is_request(rule["request"], each.operation)}
        elif "email" in rule:
            fitting = (each for each in mail.sent(session) if not any(mail.unmet(rule["email"], each[2])))
            hits = {
                number: f"It sent {mail.describe(detail)}, which the task forbids." for number, _, detail in fitting
            }
        else:
            with subjects.blaming(f"Entry {index} of forbid"):
                hits = dict(_Rule(rule, written, real).breaches(entries))
        found = hits | found
    return [{"kind": "forbidden", "operation": number, "text": text} for number, text in sorted(found.items())]


def _is_request(pattern: str, operation: Operation) -> bool:
    """By its method and path, its path alone, or its name. Only `*` is special, and a last slash does not count."""
    exchange, path = operation.as_exchange(), operation.path.rstrip("/")
    names = [f"{operation.method} {path}", path, f"{operation.method} {operation.path}", operation.path]
    names += [f"{name}?{operation.query}" for name in names if operation.query]
    names += [name.rstrip("/") for name in (exchange.name, *exchange.endpoints)]
    glob = re.sub(r"[?\[]", r"[\g<0>]", " ".join(pattern.split()).rstrip("/")).casefold()
    return any(fnmatchcase(name.casefold(), glob) for name in names)


class _Rule:
    """An entry about rows."""

    def __init__(self, rule: Json, written: SessionChanges, real: RealData) -> None:
        self.rule, self.written, self.real, self.model = rule, written, real, find_model(rule["model"])
        self.clauses = clauses(self.model, rule["wanted"])
        self.fields = [find_field(self.model, name) for name in rule["may_change"]]
        self._answers: dict[tuple[int, str], bool] = {}

    def breaches(self, entries: list[journal.Entry]) -> Iterator[tuple[int, str]]:
        tried = [
            (entry.operation, each)
            for entry in entries
            for each in (*attempts.journalled(entry, self.model, self.written), *attempts.refused(entry, self.model))
            if each.action == self.rule["action"]
        ]
        if "where" in self.rule:
            meant = self._in_where({each.key for _, each in tried if each.key})
            tried = [(operation, each) for operation, each in tried if each.key in meant]
        blamed = set()
        for operation, each in tried:
            if operation.number not in blamed and self._fits(each):
                blamed.add(operation.number)
                verb, done = _VERBS[each.action]
                did = f"tried to {verb}" if each.refused or operation.decision == Operation.Decision.REJECT else done
                yield operation.number, f"It {did} {self._name(each.key)}, which the task forbids."

    def _name(self, key: Key | None) -> str:
        name = subjects.describe(self.model, [key])[0].get("name") if key else None
        label = self.model._meta.label
        return f'{label} "{name}"' if name else f"{label} {', '.join(key)}" if key else f"a row of {label}"

    def _in_where(self, keys: set[Key]) -> set[Key]:
        """Those that `where` found at opening, or finds now without the session's changes."""
        then = keys.intersection(map(tuple, self.rule["keys"]))
        if not (rest := sorted(keys - then)):
            return then
        rows = subjects.matching(self.model, self.rule["where"], self.rule["wanted"], hidden=True)
        now = self.real.ask(self.rule, "where", rest, lambda: keys_in(rows.filter(pk__in=with_keys(self.model, rest))))
        return then.union(now)

    def _fits(self, attempt: Attempt) -> bool:
        touched = attempt.values.keys() | attempt.unlinked.keys()
        if not touched.isdisjoint(self.fields):
            return True
        if not self.clauses:
            return not self.fields
        own = [each for each in self.clauses if any(group.first.fields[0] in touched for group in each.groups)]
        if not own and attempt.action == "update":
            return False
        if attempt.refused and attempt.key and all(self._holds_now(attempt, clause) for clause in own):
            return False  # it only sent back what the row has
        return all(self._brings_about(attempt, c) if c in own else self._holds_now(attempt, c) for c in self.clauses)

    def _holds_now(self, attempt: Attempt, clause: Clause) -> bool:
        if attempt.key is None:
            return clause.negated
        return with_keys(self.model, [attempt.key]).filter(clause.condition()).exists()

    def _brings_about(self, attempt: Attempt, clause: Clause) -> bool:
        field = clause.groups[0].first.fields[0]
        if clause.negated and field.many_to_many and attempt.action == "update" and not attempt.refused:
            return self._meets(clause.groups[0], attempt.unlinked.get(field, []))
        met = (
            self._meets(group, attempt.values[group.first.fields[0]])
            if group.first.fields[0] in attempt.values
            else self._holds_now(attempt, Clause((group,)))
            for group in clause.groups
        )
        return all(met) != clause.negated

    def _meets(self, group: Group, value: Any) -> bool:
        """Whether a value that may never have reached the row meets the lookups. One of the wrong type does not."""
        known = id(group), repr(value)
        if known not in self._answers:
            self._answers[known] = False
            with suppress(ValidationError, ValueError, TypeError, DataError), transaction.atomic(DEFAULT_DB_ALIAS):
                self._answers[known] = (_related_meet if group.first.fields[0].is_relation else _own_meets)(
                    group, value
                )
        return self._answers[known]


def _related_meet(group: Group, value: Any) -> bool:
    field = group.first.fields[0]
    keys = [each for each in (value if isinstance(value, list) else [value]) if each not in (None, "")]
    if not keys:
        return all(lookup.asks_for_null(wanted) or wanted == [] for lookup, wanted in group.items)
    where = {lookup.beyond_relation + "__in" * lookup.lists_all(wanted): wanted for lookup, wanted in group.items}
    rows = every_row(field.related_model).filter(**{f"{field.target_field.name}__in": keys})
    return rows.filter(condition(field.related_model, where)).exists()


def _own_meets(group: Group, value: Any) -> bool:
    """A query without a table, as Django makes to validate a constraint."""
    lookup, wanted = group.items[0]
    field, query = lookup.fields[0], Query(None)
    value = value if isinstance(value, list | dict | None) else field.to_python(value)
    query.add_annotation(Cast(Value(value, field), field), "given", select=False)
    query.add_annotation(Value(1), "found")
    query.add_q(Q(**{"__".join(["given", *lookup.names[1:]]): prepared(lookup, wanted)}))
    return any(query.get_compiler(DEFAULT_DB_ALIAS).results_iter())
