"""Check each key of a well-shaped task."""

import graphlib
import re
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections

from cowscore_django.equality import prose
from cowscore_django.host.models import Model
from cowscore_django.host.selectors import UnknownName, as_stored, resolve
from cowscore_django.spelling import nearest
from cowscore_django.suites import entries, placeholders
from cowscore_django.suites.conduct import checks, mail
from cowscore_django.suites.fields import find_field, find_model
from cowscore_django.suites.files.schema import MOST_CHECKS
from cowscore_django.suites.files.validation import ValueValidator
from cowscore_django.suites.instances import filling, names, rows, variables
from cowscore_django.suites.problems import Mistake, Path, brief
from cowscore_django.suites.queries.conditions import own_fields
from cowscore_django.suites.queries.lookups import parse
from cowscore_django.suites.relations import relation_of

_KEYS = {"create": ("values",), "update": ("where", "set", "may_change"), "delete": ("where",)}


class Validator(ValueValidator):
    def task(self, task: dict[str, Any], path: Path) -> None:
        self.scope, self.counts, self.has_names = {}, set(), bool(names.defined(task))
        for index, step in enumerate(task.get("setup", [])):
            self.step(step, (*path, "setup", index))
        self.variables(task.get("vars", {}), (*path, "vars"))
        with self.at((*path, "prompt")):
            self.placeholders(task["prompt"], strict=False)
        for key in ("expect", "allow", "forbid"):
            for index, entry in enumerate(task.get(key, [])):
                with self.at((*path, key, index)):
                    self.entry(entry, (*path, key, index), key)
        self.order(task.get("expect", []), (*path, "expect"))
        for number, script in enumerate(entries.scripts_of(task)):
            start = (*path, "reference") if script is task["reference"] else (*path, "reference", number)
            saved: list[str] = []
            for index, request in enumerate(script):
                self.request(request, (*start, index), saved)
                if request.get("save") in self.scope:
                    self.mistakes.append(((*start, index, "save"), f'the name "{request["save"]}" is taken.'))
                saved += entries.listed(request.get("save"))
        for index, text in enumerate(entries.listed(task.get("ignore"))):
            with self.at((*path, "ignore", index)):
                _selector(text)
        for text in task.get("compare", {}):
            with self.at((*path, "compare", text)):
                _selector(text)
        for index, text in enumerate(entries.listed(task.get("checks"))[: MOST_CHECKS + 1]):
            with self.at((*path, "checks", index)):
                if index == MOST_CHECKS:
                    raise Mistake(f"a task may have {MOST_CHECKS} checks.")
                checks.find(text)
        self.answer(task.get("answer"), (*path, "answer"))

    def define(self, name: str, model: Model | None, path: Path) -> None:
        if placeholders.is_known(name, self.scope):
            self.mistakes.append((path, f'the name "{name}" is taken.'))
        self.scope[name] = model

    def rows(self, entry: dict[str, Any], key: str, part: str, path: Path) -> Model | None:
        """The model under `key`, with the lookups under `part`."""
        with self.at((*path, key)):
            model = find_model(entry[key])
            entry[key] = model._meta.label
            self.lookups(model, entry.get(part, {}), (*path, part), choices=part != "where")
            return model
        return None

    def step(self, step: dict[str, Any], path: Path) -> None:
        model, known = None, len(self.mistakes)
        if "method" in step:
            self.request(step, path, [])
        elif "one" in step:
            model = self.rows(step, "one", "where", path)
        elif (model := self.rows(step, "create", "values", path)) and len(self.mistakes) == known:
            for text in step.get("values", {}):
                with self.at((*path, "values", text)):
                    rows.require_assignable(parse(model, text))
        if "save" in step:
            self.define(step["save"], model, (*path, "save"))

    def variables(self, given: dict[str, dict[str, Any]], path: Path) -> None:
        try:
            order = variables.in_order(given)
        except graphlib.CycleError as error:
            order, circle = list(given), error.args[1]
            self.mistakes.append(((*path, circle[0]), f"vars go in a circle: {' → '.join(circle)}."))
        for name in order:
            entry, model = given[name], None
            if ("one" in entry) == ("count" in entry):
                self.mistakes.append(((*path, name), "give exactly one of one and count, with a model."))
            elif "one" in entry:
                model = self.rows(entry, "one", "where", (*path, name))
            else:
                self.rows(entry, "count", "where", (*path, name))
                self.counts.add(name)
            self.define(name, model, (*path, name))

    def entry(self, entry: dict[str, Any], path: Path, section: str) -> None:
        kinds = [kind for kind in (*entries.ACTIONS, "email", "request") if kind in entry]
        if len(kinds) != 1:
            others = "email or request" if section == "forbid" else "email"
            raise Mistake(f"give exactly one of create, update and delete, with a model; or else {others}.")
        kind, takes = kinds[0], _KEYS.get(kinds[0], ())
        for key in ("where", "set", "values", "may_change"):
            if key in entry and key not in takes:
                text = f"{kind} takes {' and '.join(takes)}, not {key}." if takes else f"{kind} takes no {key}."
                self.mistakes.append(((*path, key), text))
                return
        if kind == "email":
            for text in entry["email"]:
                with self.at((*path, "email", text)):
                    self.text_lookup(mail.split(text)[1], entry["email"], text)
        elif kind == "request":
            self.placeholders(entry["request"])
            if re.match(r"\w+ +https?:|https?:", entry["request"]):
                raise Mistake('a request pattern names no host. Write it like "DELETE /api/*".')
        else:
            self.change(entry, kind, path, section)
        if isinstance(entry.get("count"), str):
            if not self.placeholders(entry["count"]):
                self.mistakes.append(((*path, "count"), f"count: {brief(entry['count'])} names no variable."))
            return
        least, most = entries.bounds_of(entry)
        if least is not None and most is not None and least > most:
            self.mistakes.append(((*path, "count"), f"min ({least}) is above max ({most})."))

    def change(self, entry: dict[str, Any], verb: str, path: Path, section: str) -> None:
        required, known = section == "expect", len(self.mistakes)
        with self.at((*path, verb)):
            model = find_model(entry[verb])
            entry[verb] = model._meta.label
            for key in entry.keys() & {"where", "set", "values"}:
                self.lookups(model, entry[key], (*path, key), choices=key != "where")
            for index, name in enumerate(entries.listed(entry.get("may_change"))):
                with self.at((*path, "may_change", index)):
                    if (field := find_field(model, name)).related_model:
                        relation_of(field)
            if section == "forbid" and len(self.mistakes) == known:
                _require_visible_in_journal(model, entry)
        if required and verb != "create" and "where" not in entry:
            raise Mistake(f"{verb} needs where. For every row, write where: {{}}.")
        if required and verb == "update" and not any(entries.listed(entry.get("set"))):
            raise Mistake("update needs set, with at least one lookup. A change that is only tolerated goes in allow.")

    def order(self, expect: list[dict[str, Any]], path: Path) -> None:
        earlier: dict[str, list[str]] = {}
        for index, entry in enumerate(expect):
            if entry.get("name") in earlier:
                self.mistakes.append(((*path, index, "name"), f'two expectations are named "{entry["name"]}".'))
            elif "name" in entry:
                earlier[entry["name"]] = entries.listed(entry.get("after"))
        for index, entry in enumerate(expect):
            for name in entries.listed(entry.get("after")):
                if name not in earlier:
                    hint = nearest(name, earlier) or "Give it a name."
                    self.mistakes.append(((*path, index, "after"), f'no expectation is named "{name}". {hint}'))
        try:
            graphlib.TopologicalSorter(earlier).prepare()
        except graphlib.CycleError as error:
            circle = error.args[1]
            index = [entry.get("name") for entry in expect].index(circle[0])
            self.mistakes.append(((*path, index, "after"), f"after goes in a circle: {' → '.join(circle)}."))

    def answer(self, answer: Any, path: Path) -> None:
        if not isinstance(answer, dict):
            with self.at(path):
                self.placeholders(answer)
            return
        if not answer or [] in answer.values():
            self.mistakes.append((path, "answer needs a lookup with a value, such as {mentions: done}."))
        for key in answer:
            with self.at((*path, key)):
                self.text_lookup(key, answer, key)

    def text_lookup(self, lookup: str, given: dict[str, Any], key: str) -> None:
        if lookup == "in":
            given[key] = entries.listed(given[key])
        for text in entries.listed(given[key]):
            is_open = self.placeholders(text)
            if lookup == "number" and not is_open:
                given[key] = filling.as_number(text)
            elif lookup.endswith("mentions") and not prose.tokens(text):
                raise Mistake(f"{brief(text)} has no word or number to look for.")
            elif lookup.endswith("regex"):
                try:
                    re.compile(text)
                except (re.error, OverflowError, RecursionError) as error:
                    raise Mistake(f"{brief(text)} is not a regular expression: {error}.") from None


def _require_visible_in_journal(model: Model, entry: dict[str, Any]) -> None:
    """An attempt that was undone leaves only the row's own values and links to look at."""
    named = [find_field(model, name) for name in entries.listed(entry.get("may_change"))]
    for field in (*own_fields(model, entries.wanted_of(entry)), *named):
        if relation_of(field) and field not in model._meta.many_to_many:
            other = field.related_model._meta.label
            raise Mistake(f'forbid cannot follow "{field.name}". Forbid the change to {other} itself.')


def _selector(text: str) -> None:
    try:
        resolve(as_stored(text), _columns_of)
    except UnknownName as error:
        raise Mistake(f"{error} {error.hint()}") from None


def _columns_of(table: str) -> list[str]:
    if table.count(".") > 1 or '"' in table:
        return []
    connection = connections[DEFAULT_DB_ALIAS]
    with connection.cursor() as cursor:
        query = "SELECT attname FROM pg_attribute WHERE attrelid = to_regclass(%s) AND attnum > 0 AND NOT attisdropped"
        cursor.execute(query, [".".join(map(connection.ops.quote_name, table.split(".")))])
        return [column for (column,) in cursor.fetchall()]
