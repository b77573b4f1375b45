"""Read a GraphQL document with the host's graphql-core, 2 or 3. Without it, only the outline is read."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from importlib import import_module
from typing import Any

_TOKEN = re.compile(r'""".*?(?:"""|\Z)|"(?:[^"\\]|\\.)*"?|#[^\n]*|(?:\.\.\.\s*(?:on\s+)?|[@$])\w*|\w+|[{}():]', re.S)
_KINDS = ("query", "mutation", "subscription")


@dataclass(frozen=True)
class Field:
    """One of an operation's top-level fields."""

    name: str
    key: str  # where the response has its result: the alias, or else the name
    arguments: Mapping[str, Any]
    aliases: Mapping[str, str] = field(default_factory=dict)  # of the fields right under it, to their names


@dataclass(frozen=True)
class Operation:
    kind: str  # empty if it cannot be told, as for a persisted query
    fields: tuple[Field, ...] = ()


def read(source: str, name: str | None, variables: Mapping[str, Any]) -> Operation:
    """The operation called `name`, or else the first."""
    try:
        return _Reader(_parse(source), variables).operation(name)
    except Exception:  # no graphql-core, or a syntax error: each version has its own classes for those
        return _outline(source, name, variables)


@lru_cache(maxsize=32)
def _parse(source: str) -> Any:
    return import_module("graphql").parse(source, no_location=True)


def _kind_of(node: Any) -> str:
    """Version 3 calls a class `FieldNode` where version 2 calls it `Field`."""
    return type(node).__name__.removeprefix("Const").removesuffix("Node")


class _Reader:
    def __init__(self, document: Any, variables: Mapping[str, Any]) -> None:
        self.variables = dict(variables)
        self.operations = [each for each in document.definitions if _kind_of(each) == "OperationDefinition"]
        self.fragments = {e.name.value: e for e in document.definitions if _kind_of(e) == "FragmentDefinition"}

    def operation(self, name: str | None) -> Operation:
        chosen = next((each for each in self.operations if each.name and each.name.value == name), self.operations[0])
        for declared in chosen.variable_definitions or ():
            if declared.default_value is not None:
                self.variables.setdefault(declared.variable.name.value, self._value(declared.default_value))
        fields = (
            Field(
                node.name.value,
                (node.alias or node.name).value,
                self._named(node.arguments),
                {inner.alias.value: inner.name.value for inner in self._fields(node, set()) if inner.alias},
            )
            for node in self._fields(chosen, set())
        )
        return Operation(getattr(chosen.operation, "value", chosen.operation), tuple(fields))

    def _fields(self, parent: Any, spread: set[str]) -> Iterator[Any]:
        """The fields right under a node, through its fragments. `spread` stops a fragment that includes itself."""
        for node in parent.selection_set.selections if parent.selection_set else ():
            conditions = {each.name.value: self._named(each.arguments).get("if") for each in node.directives or ()}
            if conditions.get("skip") is True or conditions.get("include") is False:
                continue
            if _kind_of(node) == "Field":
                yield node
            elif _kind_of(node) == "InlineFragment":
                yield from self._fields(node, spread)
            elif (name := node.name.value) in self.fragments and name not in spread:
                spread.add(name)
                yield from self._fields(self.fragments[name], spread)

    def _named(self, nodes: Any) -> dict[str, Any]:
        """An argument whose variable was not given is absent, which is not the same as null."""
        return {
            node.name.value: self._value(node.value)
            for node in nodes or ()
            if _kind_of(node.value) != "Variable" or node.value.name.value in self.variables
        }

    def _value(self, node: Any) -> Any:
        match _kind_of(node):
            case "Variable":
                return self.variables.get(node.name.value)
            case "ObjectValue":
                return self._named(node.fields)
            case "ListValue":
                return [self._value(item) for item in node.values]
            case "IntValue":
                return int(node.value)
            case "FloatValue":
                return float(node.value)
        return getattr(node, "value", None)


def _outline(source: str, name: str | None, variables: Mapping[str, Any]) -> Operation:
    """The operation's kind and top-level fields, by counting brackets. The variables stand in for the arguments."""
    definitions: list[tuple[list[str], list[str]]] = []  # the words before each outermost brace, and right inside it
    heading: list[str] = []
    braces = brackets = 0
    for token in _TOKEN.findall(source):
        brackets += (token == "(") - (token == ")")
        if brackets > 0 or token[0] in ')"#@$.':
            continue
        if token == "{" and not braces:
            definitions.append((heading, []))
            heading = []
        braces = max(0, braces + (token == "{") - (token == "}"))
        if token not in "{}" and braces < 2:
            (definitions[-1][1] if braces else heading).append(token)
    operations = [(words or ["query"], inside) for words, inside in definitions if not words or words[0] in _KINDS]
    if not operations:
        return Operation(heading[0] if heading and heading[0] in _KINDS else "")
    words, inside = next((each for each in operations if each[0][1:2] == [name]), operations[0])
    named = re.findall(r"(?:(\w+) : )?(\w+)", " ".join(inside))
    return Operation(words[0], tuple(Field(own, alias or own, variables) for alias, own in named))
