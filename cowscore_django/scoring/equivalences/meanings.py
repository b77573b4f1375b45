"""
What a value stands for, where that outlasts the value: a new row, now, the acting user, or something the host made up.

Two right attempts differ in all of these. Each is recognised only on evidence, because a value that is excused by
mistake lets a wrong attempt pass.
"""

import json
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

from cowscore_django.rows.tables import Column
from cowscore_django.rows.values import decode
from cowscore_django.scoring.equivalences.origins import (
    UUID,
    Origins,
    acting_user,
    counted,
    from_default,
    gave_secret,
    is_block,
)
from cowscore_django.scoring.inputs.attempt import Step
from cowscore_django.scoring.inputs.clock import DATE, MOMENT
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.inputs.rules import Layout

# What may differ inside a text: a UUID, a time, an id in a URL, attribute or dotted path, a rich text block's key.
_ID = r'(?<=/)\d+(?=/)|(?<=\bid=")\d+(?=")|(?<=[a-z]\.)\d+(?=\.[a-z])'
_PIECE = re.compile(rf'({UUID.pattern}|{MOMENT}|{DATE}|{_ID}| data-block-key="\w+")')
_PIECE_HINT = re.compile(r'[-/.]\w|="')
_PASSWORD_HASH = re.compile(r"(pbkdf2_\w+|argon2|bcrypt\w*|scrypt|md5|sha1)\$\S+\$\S+|\$(2[aby]|argon2\w+)\$\S+")
_NO_PASSWORD = re.compile(r"![A-Za-z0-9]{40}")
_STORAGE_SUFFIX = re.compile(r"_[A-Za-z0-9]{7}(?=(\.\w+)*$)")  # Django's, for a file whose name is taken
_EPOCH = re.compile(r"epoch|timestamp|\w+_(at|ts)")
_SHORTEST_TOKEN = 16
_DEEPEST = 40


@dataclass(frozen=True, slots=True)
class Pointer:
    """A foreign key to a new row. It equals a pointer to that row's partner."""

    text: str
    row: Row


@dataclass(frozen=True, slots=True)
class Loose:
    """It equals the same text, a value with one of its tags, or one that names the partner of one of its rows."""

    text: str
    tags: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()


Meaning: TypeAlias = "str | Pointer | Loose | tuple[Meaning, ...] | None"


class Reader:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.clock = outcome, outcome.clock
        self._read: dict[Version, dict[str, Meaning]] = {}
        self._open: dict[Layout, list[tuple[Column, bool]]] = {}

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.outcome)

    def read(self, row: Row, version: Version) -> dict[str, Meaning]:
        """Values that the session did not write stand for themselves."""
        if version not in self._read:
            meanings: dict[str, Meaning] = dict(version.values)
            for column, ordinary in self._open_columns(row.layout):
                text = version.values.get(column.name)
                if text and not (ordinary and _is_prose(text)) and (step := row.writer(version, column.name)):
                    meanings[column.name] = self._value(row, version, column, text, step)
            self._read[version] = meanings
        return self._read[version]

    def _open_columns(self, layout: Layout) -> list[tuple[Column, bool]]:
        """The columns whose values may stand for something, each with whether it is just a text column."""
        if layout not in self._open:
            columns = (layout.table.column(name) for name in layout.compared)
            traits = layout.traits
            special = {*layout.pointers, *layout.random, *traits.generic, *traits.paths, *traits.secret, *traits.files}
            self._open[layout] = [
                (column, column.kind == "text" and column.name not in special)
                for column in columns
                if column.name in special or not _is_literal(layout, column)
            ]
        return self._open[layout]

    def _value(self, row: Row, version: Version, column: Column, text: str, step: Step) -> Meaning:
        layout, traits, name = row.layout, row.layout.traits, column.name
        target = column.references or (
            name in traits.generic and traits.content_types.get(version.values.get(traits.generic[name]) or "")
        )
        if target and (new := self.origins.created(target[0], target[1]).get(text)):
            return Pointer(text, new)
        if text == step.actor and acting_user(row, name, step):
            return Loose(text, ("actor",))
        if target:
            return text
        if name in traits.paths and not row.existed:
            parent = text[: -traits.paths[name]]
            new = self.origins.created(layout.name, name).get(parent)
            return Pointer(parent, new) if new else parent
        if name in traits.secret and (tag := _secret(layout, name, text, step)):
            return Loose(text, (tag,))
        if name in layout.random and from_default(row, name, text, step):
            return Loose(text, ("made up",))
        if name in traits.files:
            text = _STORAGE_SUFFIX.sub(lambda suffix: suffix[0] if suffix[0].lower() in step.text else "", text)
        if column.kind in ("datetime", "date"):
            return self._time(text, column.kind == "date", traits.clocks.get(name), step)
        if column.kind == "int" and not row.existed and counted(self.outcome, row, name, step):
            return Loose(text, ("counted",))
        if column.kind in ("json", "array"):
            return self._document(text, decode(column, text) if column.kind == "array" else None, name, step) or text
        if column.kind == "decimal":
            return _number(Decimal(text))
        return self._scalar(text, name, step)

    def _time(self, text: str, date: bool, ahead: float | None, step: Step) -> Meaning:
        tags = []
        for tag, shift in (("now", 0), ("default", ahead)) if ahead else (("now", 0),):
            if date:
                tags += [f"{tag} {zone}" for zone in self.clock.today_in(text, step, shift)]
            elif self.clock.is_now(text, shift):
                tags.append(tag)
        return Loose(text, tuple(tags)) if tags else text

    def _document(self, text: str, decoded: Any, name: str, step: Step, depth: int = 0) -> Meaning:
        try:
            document = json.loads(text, parse_float=Decimal) if decoded is None else decoded
            return self._node(document, name, step, depth)
        except (ValueError, RecursionError):
            return None

    def _node(self, value: Any, name: str, step: Step, depth: int) -> Meaning:
        if depth > _DEEPEST:
            return repr(value)
        if isinstance(value, list):
            return "[", *(self._node(item, name, step, depth + 1) for item in value)
        if isinstance(value, dict):
            names = {"value": str(value["type"])} if is_block(value) else {}
            return "{", *((key, self._node(value[key], names.get(key, key), step, depth + 1)) for key in sorted(value))
        if value is None or isinstance(value, bool):
            return json.dumps(value)
        kind, text = ('"', value) if isinstance(value, str) else ("#", _number(Decimal(str(value))))
        if self.origins.echoes(name, text):
            return kind, Loose(text, ("echo",))
        if text == step.actor and self.origins.is_audit_name(name, step):
            return kind, Loose(text, ("actor",))
        return kind, self._scalar(text, name, step, depth)

    def _scalar(self, text: str, name: str, step: Step, depth: int = 0) -> Meaning:
        if text[:10].isdigit():
            if _EPOCH.fullmatch(name) and text.isascii() and self.clock.covers(float(text[:10])):
                return Loose(text, ("now",))
            if text.isdigit():
                rows = self.origins.named_by(name, text)
                return Loose(text, rows=rows) if rows else text
        if text.startswith(("{", "[")) and _marked(document := self._document(text, None, name, step, depth)):
            return document
        if not _PIECE_HINT.search(text):
            return text
        pieces: list[Any] = _PIECE.split(text)
        pieces[1::2] = [self._piece(piece, step) for piece in pieces[1::2]]
        return tuple(pieces) if any(isinstance(piece, Loose) for piece in pieces) else text

    def _piece(self, text: str, step: Step) -> Meaning:
        if rows := self.origins.keyed(text):
            return Loose(text, rows=rows)
        if text.startswith(" ") or (len(text) == 36 and text.lower() in self.origins.made_up):
            return Loose(text, ("made up",))
        return self._time(text, len(text) == len("yyyy-mm-dd"), None, step)


def _is_literal(layout: Layout, column: Column) -> bool:
    """Most columns of most tables can only stand for themselves, and are not worth a look at each value."""
    name = column.name
    if column.kind in ("int", "float"):
        return not (_EPOCH.fullmatch(name) or re.search(r"(^|_)(id|pk|number|sequence|seq|serial)$", name))
    return column.kind in ("bool", "bytes", "time", "other") or name in layout.traits.choices


def _is_prose(text: str) -> bool:
    return text[0].isalpha() and not _PIECE_HINT.search(text)


def _secret(layout: Layout, name: str, text: str, step: Step) -> str:
    if _PASSWORD_HASH.fullmatch(text):
        return "password"  # salted, and the password itself was never stored: all that can be seen is that one was set
    if _NO_PASSWORD.fullmatch(text):
        return "no password"
    host_made = name in layout.traits.locked or (step.method and not gave_secret(name, step))
    return "made up" if host_made and len(text) >= _SHORTEST_TOKEN else ""


def _number(value: Decimal) -> str:
    """1.50 and 1.5 are one number."""
    text = str(value)
    return text.rstrip("0").rstrip(".") if "." in text and "E" not in text else text


def _marked(meaning: Meaning) -> bool:
    return any(_marked(part) for part in meaning) if isinstance(meaning, tuple) else isinstance(meaning, Loose)
