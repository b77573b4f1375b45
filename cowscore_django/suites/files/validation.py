"""Check the lookups and requests in a well-shaped task against the host's models, and give their values types."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from django.core.exceptions import EmptyResultSet, FieldError, ValidationError
from django.db import DEFAULT_DB_ALIAS, DataError, NotSupportedError, ProgrammingError, connections, models, transaction

from cowscore_django.conf import config
from cowscore_django.host.models import Model
from cowscore_django.protocols.rest import HEADER_NAME
from cowscore_django.redaction import is_secret_name
from cowscore_django.spelling import nearest
from cowscore_django.suites import placeholders
from cowscore_django.suites.fields import every_row
from cowscore_django.suites.instances import attributes
from cowscore_django.suites.problems import Mistake, Path, brief
from cowscore_django.suites.queries import scalars
from cowscore_django.suites.queries.conditions import NOT, condition
from cowscore_django.suites.queries.lookups import parse, stray_choice, value_for


class ValueValidator:
    """Changes the task in place. Goes on after a mistake, so that a file's problems are all listed at once."""

    def __init__(self) -> None:
        self.mistakes: list[tuple[Path, str]] = []
        # What placeholders may name at this point: a row of a model, or with None a response or a number.
        self.scope: dict[str, Model | None] = {}
        self.counts: set[str] = set()
        self.has_names = False  # in a task that defines none, a `${…}` outside a request is plain text

    @contextmanager
    def at(self, path: Path) -> Iterator[None]:
        try:
            yield
        except Mistake as mistake:
            self.mistakes.append((path, str(mistake).strip()))

    def placeholders(self, value: Any, strict: bool = True) -> bool:
        """Whether the value has any. Unless it is `strict`, one that names nothing is plain text."""
        found = False
        for path in placeholders.paths_in(value):
            name = placeholders.name_of(path)
            if placeholders.is_known(path, self.scope):
                found = True
                if model := self.scope.get(name):
                    attributes.validate(model, path)
                elif name in self.counts and path != name:
                    raise Mistake(f'"{name}" is a count, so write ${{{name}}}.')
            elif strict and self.has_names:
                hint = nearest(name, [*self.scope, "today", "now"]) or "For the text itself, write $${."
                raise Mistake(f'nothing before this is saved or defined as "{name}". {hint}')
        return found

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
                if self.placeholders(value):  # it gets its type once it is filled in
                    is_json = isinstance(lookup.output, models.JSONField)
                    given[text] = scalars.typed(lookup.output, value) if is_json else value
                    continue
                try:
                    given[text] = value_for(lookup, value)
                except Mistake as mistake:
                    raise Mistake(f"{text}: {mistake}") from None
                # Real rows can hold a choice that has since been dropped, so `where` may ask for one.
                if choices and (stray := stray_choice(lookup, given[text])):
                    raise Mistake(stray)
                _try_query(model, text, given[text], lookup.operator)

    def request(self, request: dict[str, Any], path: Path, saved: list[str]) -> None:
        def known(value: Any) -> Any:
            for each in placeholders.paths_in(value):
                if (name := placeholders.name_of(each)) in saved:
                    continue
                if placeholders.is_known(each, self.scope):
                    self.placeholders(f"${{{each}}}")
                else:
                    hint = nearest(name, [*saved, *self.scope]) or "Add save to the request whose response you need."
                    raise Mistake(f'no earlier request is saved as "{name}". {hint}')
            return value

        with self.at((*path, "path")):
            if not re.fullmatch(r"/(?![/\\])[^\x00-\x1f#]*", known(request["path"])):
                raise Mistake(f"a path starts with one slash and names no host, unlike {brief(request['path'])}.")
            if request["path"].startswith(config().url_prefix):
                raise Mistake("a task's requests go to the host, not to cowscore's own addresses.")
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


def _header(name: str, value: str) -> None:
    if not HEADER_NAME.fullmatch(name) or not (value.isascii() and value.isprintable()):
        raise Mistake(f"{brief(name)} or its value cannot be sent as a header.")
    if name.lower() in ("x-agent-session-id", "host", "content-length", "transfer-encoding"):
        raise Mistake(f"{name} is set by the replay.")
    if is_secret_name(name) and name.lower() != "idempotency-key" and not any(placeholders.paths_in(value)):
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
