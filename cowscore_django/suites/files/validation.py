"""Check a well-shaped task against the host's models, and give its values their types."""

import graphlib
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import EmptyResultSet, FieldError, ValidationError
from django.db import DEFAULT_DB_ALIAS, DataError, NotSupportedError, ProgrammingError, connections, transaction

from cowscore_django.conf import config
from cowscore_django.host.models import Model
from cowscore_django.host.selectors import UnknownName, as_stored, resolve
from cowscore_django.redaction import is_secret_name
from cowscore_django.spelling import nearest
from cowscore_django.suites import entries, placeholders
from cowscore_django.suites.fields import every_row, find_field, find_model
from cowscore_django.suites.problems import Mistake, Path, brief
from cowscore_django.suites.queries import scalars
from cowscore_django.suites.queries.conditions import NOT, condition
from cowscore_django.suites.queries.lookups import parse, stray_choice, value_for
from cowscore_django.suites.relations import relation_of

_KEYS = {"create": ("values",), "update": ("where", "set", "may_change"), "delete": ("where",)}


class Validator:
    """Changes the task in place. Goes on after a mistake, so that a file's problems are all listed at once."""

    def __init__(self) -> None:
        self.mistakes: list[tuple[Path, str]] = []

    @contextmanager
    def at(self, path: Path) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self.mistakes.append((path, str(mistake).strip()))

    def task(self, task: dict[str, Any], path: Path) -> None:
        for key in ("expect", "allow"):
            for index, entry in enumerate(task.get(key, [])):
                with self.at((*path, key, index)):
                    self.change(entry, (*path, key, index), required=key == "expect")
        self.order(task.get("expect", []), (*path, "expect"))
        for number, script in enumerate(entries.scripts_of(task)):
            start = (*path, "reference") if script is task["reference"] else (*path, "reference", number)
            saved: list[str] = []
            for index, request in enumerate(script):
                self.request(request, (*start, index), saved)
                saved += entries.listed(request.get("save"))
        for index, text in enumerate(entries.listed(task.get("ignore"))):
            with self.at((*path, "ignore", index)):
                _selector(text)
        for text in task.get("compare", {}):
            with self.at((*path, "compare", text)):
                _selector(text)
        self.answer(task.get("answer"), (*path, "answer"))

    def change(self, entry: dict[str, Any], path: Path, required: bool) -> None:
        verbs = [verb for verb in entries.ACTIONS if verb in entry]
        if len(verbs) != 1:
            raise Mistake("give exactly one of create, update and delete, with a model.")
        verb = verbs[0]
        for key in ("where", "set", "values", "may_change"):
            if key in entry and key not in _KEYS[verb]:
                self.mistakes.append(((*path, key), f"{verb} takes {' and '.join(_KEYS[verb])}, not {key}."))
                return
        with self.at((*path, verb)):
            model = find_model(entry[verb])
            entry[verb] = model._meta.label
            for key in entry.keys() & {"where", "set", "values"}:
                self.lookups(model, entry[key], (*path, key), choices=key != "where")
            for index, name in enumerate(entries.listed(entry.get("may_change"))):
                with self.at((*path, "may_change", index)):
                    if (field := find_field(model, name)).related_model:
                        relation_of(field)
        if required and verb != "create" and "where" not in entry:
            raise Mistake(f"{verb} needs where. For every row, write where: {{}}.")
        if required and verb == "update" and not any(entries.listed(entry.get("set"))):
            raise Mistake("update needs set, with at least one lookup. A change that is only tolerated goes in allow.")
        least, most = entries.bounds_of(entry)
        if least is not None and most is not None and least > most:
            self.mistakes.append(((*path, "count"), f"min ({least}) is above max ({most})."))

    def lookups(self, model: Model, given: Any, path: Path, choices: bool) -> None:
        if isinstance(given, list):
            for index, mapping in enumerate(given):
                self.lookups(model, mapping, (*path, index), choices)
            return
        if not isinstance(given, dict) or (NOT in path and (not given or NOT in given)):
            self.mistakes.append((path, f"{NOT} takes lookups, such as {{{NOT}: {{name: old}}}}."))
            return
        for text, value in given.items():
            if text == NOT:
                self.lookups(model, value, (*path, NOT), choices=False)
                continue
            with self.at((*path, text)):
                lookup = parse(model, text)
                try:
                    given[text] = value_for(lookup, value)
                except Mistake as mistake:
                    raise Mistake(f"{text}: {mistake}") from None
                # Real rows can hold a choice that has since been dropped, so `where` may ask for one.
                if choices and (stray := stray_choice(lookup, given[text])):
                    raise Mistake(stray)
                _try_query(model, text, given[text], lookup.operator)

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

    def request(self, request: dict[str, Any], path: Path, saved: list[str]) -> None:
        def known(value: Any) -> Any:
            for name in placeholders.names_in(value) if isinstance(value, str) else ():
                if name not in saved:
                    hint = nearest(name, saved) or "Add save to the request whose response you need."
                    raise Mistake(f'no earlier request is saved as "{name}". {hint}')
            return value

        with self.at((*path, "path")):
            if not re.fullmatch(r"/(?![/\\])[^\x00-\x1f#]*", known(request["path"])):
                raise Mistake(f"a path starts with one slash and names no host, unlike {brief(request['path'])}.")
            if request["path"].startswith(config().url_prefix):
                raise Mistake("a reference's requests go to the host, not to cowscore's own addresses.")
        if "json" in request and "form" in request:
            self.mistakes.append((path, "give json or form, not both."))
        if "json" in request:
            request["json"] = self.each(request["json"], (*path, "json"), lambda v: known(scalars.untyped(v)))
        for key in request.keys() & {"query", "form", "headers"}:
            for name, value in request[key].items():
                with self.at((*path, key, name)):
                    if isinstance(value, list) and key != "headers":
                        request[key][name] = [known(scalars.as_text(item)) for item in value]
                    else:
                        request[key][name] = known(scalars.as_text(value))
                    if key == "headers":
                        _header(name, value)

    def each(self, value: Any, path: Path, convert: Callable[[Any], Any]) -> Any:
        if isinstance(value, dict):
            return {name: self.each(item, (*path, name), convert) for name, item in value.items()}
        if isinstance(value, list):
            return [self.each(item, (*path, index), convert) for index, item in enumerate(value)]
        with self.at(path):
            return convert(value)

    def answer(self, answer: Any, path: Path) -> None:
        if not isinstance(answer, dict):
            return
        if not answer or [] in answer.values():
            self.mistakes.append((path, "answer needs a lookup with a value, such as {icontains: done}."))
        for key in answer.keys() & {"regex", "iregex"}:
            for pattern in entries.listed(answer[key]):
                try:
                    re.compile(pattern)
                except (re.error, OverflowError, RecursionError) as error:
                    self.mistakes.append(((*path, key), f"{brief(pattern)} is not a regular expression: {error}."))


def _header(name: str, value: str) -> None:
    if not entries.HEADER_NAME.fullmatch(name) or not (value.isascii() and value.isprintable()):
        raise Mistake(f"{brief(name)} or its value cannot be sent as a header.")
    if name.lower() in ("x-agent-session-id", "host", "content-length", "transfer-encoding"):
        raise Mistake(f"{name} is set by the replay.")
    if is_secret_name(name) and name.lower() != "idempotency-key" and not placeholders.names_in(value):
        raise Mistake(f"{name} looks like a credential, and tasks are stored in clear text. Pass it with --header.")


def _try_query(model: Model, text: str, value: Any, operator: str) -> None:
    try:
        every_row(model).filter(condition(model, {text: value})).query.get_compiler(DEFAULT_DB_ALIAS).as_sql()
        if operator in ("regex", "iregex"):
            with transaction.atomic(DEFAULT_DB_ALIAS), connections[DEFAULT_DB_ALIAS].cursor() as cursor:
                cursor.execute("SELECT '' ~ %s", [value])
    except EmptyResultSet:
        raise Mistake(f"{text}: no row can match this value.") from None
    except ValidationError as error:
        raise Mistake(f"{text}: {' '.join(error.messages)}") from None
    except (FieldError, ValueError, TypeError, DataError, NotSupportedError, ProgrammingError) as error:
        raise Mistake(f"{text}: {str(error).strip().splitlines()[0]}") from None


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
