"""Read a task file's bytes into plain data, remembering each value's line and whether it was quoted."""

import codecs
import json
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from cowscore_django.suites.problems import Path, Problem
from cowscore_django.suites.queries.scalars import Bare, JsonLiteral

MAX_BYTES = 1_000_000
MAX_VALUES = 200_000  # once aliases are expanded
MAX_CHARACTERS = 5 * MAX_BYTES  # likewise
MAX_DEPTH = 40

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_JSON_STRING = re.compile(r'"(?:[^"\\]|\\.)*"')
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff\ufffe\uffff]")
_ODD_INDENT = re.compile("^ *([\t\xa0])", re.MULTILINE)
_HASH_VALUE = re.compile(r"[ \t]+(#(?:\d\w*|[0-9a-fA-F]{6})\b)")


class Unreadable(Exception):
    def __init__(self, line: int, text: str) -> None:
        self.problem = Problem(line, text)


@dataclass
class _Node:
    value: Any  # a scalar, a list of nodes, or a dict of names to nodes
    line: int
    values: int = 1
    characters: int = 0
    depth: int = 0


@dataclass
class Source:
    data: Any = None
    lines: dict[Path, int] = field(default_factory=dict)

    def line(self, path: Path) -> int:
        """The line of the value, or else of the nearest list or mapping that contains it."""
        while path and path not in self.lines:
            path = path[:-1]
        return self.lines.get(path, 1)


def decode(raw: bytes) -> str:
    if len(raw) > MAX_BYTES:
        raise Unreadable(0, f"the file is over the limit of {MAX_BYTES:,} bytes. Split it into several.")
    encoding = next((name for mark, name in _MARKS if raw.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and raw[:2].count(0) == 1:
        encoding = "utf-16-le" if raw[0] else "utf-16-be"
    try:
        return raw.decode(encoding)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        byte = error.object[error.start]
        raise Unreadable(line, f"byte 0x{byte:02x} is not in the file's encoding. Save the file as UTF-8.") from None


def read(text: str, name: str) -> Source:
    if len(text) > MAX_BYTES:
        raise Unreadable(0, f"the file is over the limit of {MAX_BYTES:,} bytes. Split it into several.")
    text = unicodedata.normalize("NFC", re.sub(r"\r+\n|\r", "\n", text.lstrip("\ufeff")))
    from_json = _json_as_yaml(text, required=name.lower().endswith(".json"))
    text = from_json or text
    if odd := _UNPRINTABLE.search(text):
        line = text.count("\n", 0, odd.start()) + 1
        raise Unreadable(line, f"remove the invisible character U+{ord(odd[0]):04X}.")
    try:
        root = _Composer(text, JsonLiteral if from_json else Bare).document()
    except yaml.MarkedYAMLError as error:
        raise _explain(error, text) from None
    source = Source()
    source.data = _expand(root, (), source.lines)
    return source


def _json_as_yaml(text: str, required: bool) -> str | None:
    """JSON goes through the YAML parser, for its line numbers. Rewrite what that cannot read, such as tabs."""
    try:
        json.loads(text, parse_int=str)
    except RecursionError:
        raise Unreadable(1, f"values are nested more than {MAX_DEPTH} deep.") from None
    except json.JSONDecodeError as error:
        if required:
            raise Unreadable(error.lineno, f"this is not JSON: {error.msg} (column {error.colno}).") from None
        return None

    def respell(string: re.Match[str]) -> str:
        spelt = json.dumps(json.loads(string[0]), ensure_ascii=False)
        return _UNPRINTABLE.sub(lambda odd: f"\\u{ord(odd[0]):04x}", spelt)

    return _JSON_STRING.sub(respell, text).replace("\t", " ")


def _explain(error: yaml.MarkedYAMLError, text: str) -> Unreadable:
    number = error.problem_mark.line + 1 if error.problem_mark else 1
    line = "".join(text.split("\n")[number - 1 : number])
    hint = ""
    if indent := _ODD_INDENT.match(line):
        hint = " Indent with ordinary spaces, not " + ("tabs." if indent[1] == "\t" else "no-break spaces.")
    elif ":\xa0" in line + "".join(text.split("\n")[max(number - 2, 0) : number - 1]):
        hint = " A colon is followed by a no-break space. Use an ordinary one."
    elif line.startswith("```"):
        hint = " Remove the Markdown fence around it."
    elif re.search(r"""(?<!["'])\$\{""", line):
        hint = " Put a value that holds ${…} in quotes."
    elif "mapping values" in (error.problem or ""):
        hint = ' Check the indentation, and put text that holds ": " in quotes.'
    elif error.context_mark and error.context_mark.line + 1 != number:
        hint = f" It went wrong {error.context}, which starts on line {error.context_mark.line + 1}."
    return Unreadable(number, f"this is not YAML: {error.problem}.{hint}")


class _Composer:
    """Builds nodes from the parser's events, so that a file that is too large or deep is refused while it is read."""

    def __init__(self, text: str, bare: type[Bare]) -> None:
        self.bare = bare
        self.rows = text.split("\n")
        self.events: Iterator[Any] = yaml.parse(text, _LOADER)
        self.anchors: dict[str, _Node] = {}

    def document(self) -> _Node:
        found = []
        for event in self.events:
            if isinstance(event, yaml.DocumentStartEvent):
                found.append(self.node(next(self.events), 0))
        documents = [node for node in found if node.value is not None]
        if not documents:
            raise Unreadable(1, "the file is empty. It should start with `tasks:`.")
        if len(documents) > 1:
            raise Unreadable(documents[1].line, "a second document starts here. Put every task under one `tasks:`.")
        return documents[0]

    def node(self, event: Any, depth: int) -> _Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise Unreadable(line, f"*{event.anchor} names no finished anchor. If it is text, put it in quotes.")
            return self.anchors[event.anchor]
        if depth > MAX_DEPTH:
            raise Unreadable(line, f"values are nested more than {MAX_DEPTH} deep.")
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise Unreadable(line, f"the tag {event.tag} has no meaning here. If it is text, put it in quotes.")
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(self.scalar(event, line), line, characters=len(event.value))
        else:
            node = _Node([] if isinstance(event, yaml.SequenceStartEvent) else {}, line)
            self.fill(node, depth)
        if event.anchor:
            self.anchors[event.anchor] = node
        return node

    def scalar(self, event: Any, line: int) -> str | None:
        text: str = event.value
        if re.search("[\0\ud800-\udfff]", text):
            raise Unreadable(line, "PostgreSQL cannot store this text: it holds a NUL or half a surrogate pair.")
        if event.style or event.tag:
            return text
        end = event.end_mark
        if end.line < len(self.rows) and (lost := _HASH_VALUE.match(self.rows[end.line], end.column)):
            raise Unreadable(
                end.line + 1,
                f"{lost[1]} would be read as a comment. Put the whole value in quotes, or a space after the #.",
            )
        return None if text in ("", "~", "null", "Null", "NULL") else self.bare(text)

    def fill(self, parent: _Node, depth: int) -> None:
        merged: dict[str, _Node] = {}
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            child = self.node(event, depth + 1)
            if isinstance(parent.value, list):
                parent.value.append(child)
            else:
                name = self.name(child, parent.value)
                following = next(self.events)
                self.need_colon(name, event, following)
                value = self.node(following, depth + 1)
                child = _Node(value.value, child.line, value.values, value.characters + len(name), value.depth)
                if name == "<<" and not getattr(event, "style", None):
                    merged = self.merge(child) | merged
                else:
                    parent.value[name] = child
            parent.values += child.values
            parent.characters += child.characters
            parent.depth = max(parent.depth, child.depth + 1)
            if parent.values > MAX_VALUES or parent.characters > MAX_CHARACTERS or parent.depth > MAX_DEPTH:
                raise Unreadable(
                    event.start_mark.line + 1,
                    f"with its aliases expanded, the file is over the limit of {MAX_VALUES:,} values, "
                    f"{MAX_CHARACTERS:,} characters or {MAX_DEPTH} levels.",
                )
        if merged:
            parent.value = merged | parent.value

    @staticmethod
    def name(key: _Node, siblings: dict[str, _Node]) -> str:
        if not isinstance(key.value, str):
            raise Unreadable(key.line, "a key must be text. Put it in quotes.")
        if key.value in siblings:
            raise Unreadable(
                key.line, f'"{key.value}" is given twice; the first is on line {siblings[key.value].line}.'
            )
        if key.value.startswith("\xa0"):
            raise Unreadable(key.line, "indent with ordinary spaces, not no-break spaces.")
        return str(key.value)

    def need_colon(self, name: str, key: Any, value: Any) -> None:
        """In `{body: Hello, world}`, YAML takes "world" for a key without a value."""
        if isinstance(value, yaml.ScalarEvent) and not value.value and not value.style:
            end = key.end_mark
            if not self.rows[end.line][end.column :].lstrip().startswith(":"):
                hint = "Put text that holds a comma in quotes, and a space after each colon."
                raise Unreadable(end.line + 1, f'"{name}" has no value. {hint}')

    @staticmethod
    def merge(node: _Node) -> dict[str, _Node]:
        merged: dict[str, _Node] = {}
        for part in node.value if isinstance(node.value, list) else [node]:
            if not isinstance(part.value, dict):
                raise Unreadable(node.line, "<< takes a mapping, or a list of mappings.")
            merged = part.value | merged
        return merged


def _expand(node: _Node, path: Path, lines: dict[Path, int]) -> Any:
    lines[path] = node.line
    if isinstance(node.value, dict):
        return {name: _expand(child, (*path, name), lines) for name, child in node.value.items()}
    if isinstance(node.value, list):
        return [_expand(child, (*path, index), lines) for index, child in enumerate(node.value)]
    return node.value
