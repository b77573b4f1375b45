"""
Replace values that differ between two right attempts by what they stand for: a new row's key, the current time, the
acting user, or something that the host generated.

Each is recognised only on evidence, because a value that is excused by mistake lets a wrong attempt pass.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any, TypeAlias

from cowscore_django.rows.tables import Column
from cowscore_django.rows.values import decode
from cowscore_django.scoring.inputs.attempt import Step
from cowscore_django.scoring.inputs.clock import DATE, MOMENT
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.inputs.rules import Layout
from cowscore_django.scoring.values.origins import (
    UUID,
    Origins,
    acting_user,
    from_default,
    gave_secret,
    is_block,
    is_host_numbered,
)

# The pieces of a text that may differ between right attempts: a UUID, a time, the key of a rich text block, or an id
# as in /issues/7/, id="7" or page.7.title.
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
class NewRowKey:
    """A foreign key to a row that the session created. It equals a key to that row's partner in the other session."""

    text: str
    row: Row


@dataclass(frozen=True, slots=True)
class DynamicValue:
    """
    A value that depends on when, or by whom, the session was run. Two are equal if they have the same text, share a
    tag such as "now" or "actor", or could be the keys of new rows that are partners.
    """

    text: str
    tags: tuple[str, ...] = ()
    rows: tuple[Row, ...] = ()


# A tuple is a value in parts. A JSON list is ("[", item, ...), an object is ("{", (key, value), ...), a string is
# ('"', value) and a number is ("#", value). Any other tuple is a text, cut around the keys and times in it.
Normalised: TypeAlias = "str | NewRowKey | DynamicValue | tuple[Normalised, ...] | None"


class Normaliser:
    def __init__(self, outcome: Outcome) -> None:
        self.outcome, self.clock = outcome, outcome.clock
        self._normalised: dict[Version, dict[str, Normalised]] = {}
        self._candidates: dict[Layout, list[tuple[Column, bool]]] = {}

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.outcome)

    def values_of(self, row: Row, version: Version) -> dict[str, Normalised]:
        """The row's values, normalised. Those that the session did not write are left as they are."""
        if version not in self._normalised:
            values: dict[str, Normalised] = dict(version.values)
            for column, plain_text in self._candidate_columns(row.layout):
                text = version.values.get(column.name)
                if text and not (plain_text and _is_prose(text)) and (step := row.writer(version, column.name)):
                    values[column.name] = self._value(row, version, column, text, step)
            self._normalised[version] = values
        return self._normalised[version]

    def _candidate_columns(self, layout: Layout) -> list[tuple[Column, bool]]:
        """The columns that may need normalising, each with whether it is plain text with no special role."""
        if layout not in self._candidates:
            columns = (layout.table.column(name) for name in layout.compared)
            traits = layout.traits
            special = {*layout.pointers, *layout.random, *traits.generic, *traits.paths, *traits.secret, *traits.files}
            self._candidates[layout] = [
                (column, column.kind == "text" and column.name not in special)
                for column in columns
                if column.name in special or not _is_literal(layout, column)
            ]
        return self._candidates[layout]

    def _value(self, row: Row, version: Version, column: Column, text: str, step: Step) -> Normalised:
        """
        Return the form in which one column's value is compared. `text` is the stored value, and `step` wrote it.

        A foreign key to a row that the session created becomes a `NewRowKey`, so that issue 41 in one attempt can equal
        issue 57 in another. The acting user's id, the current time and values that the host generated (a random
        default, the next number in a series) are also replaced by what they stand for. The first rule that fits
        decides.
        """
        layout, traits, name = row.layout, row.layout.traits, column.name
        target = column.references or (
            name in traits.generic and traits.content_types.get(version.values.get(traits.generic[name]) or "")
        )
        if target and (new := self.origins.created(target[0], target[1]).get(text)):
            return NewRowKey(text, new)
        if text == step.actor and acting_user(row, name, step):
            return DynamicValue(text, ("actor",))
        if target:
            return text
        if name in traits.paths and not row.existed:
            # A tree path ends in the node's position, which depends on its siblings. Only the parent is compared.
            parent = text[: -traits.paths[name]]
            new = self.origins.created(layout.name, name).get(parent)
            return NewRowKey(parent, new) if new else parent
        if name in traits.secret and (tag := _secret_tag(layout, name, text, step)):
            return DynamicValue(text, (tag,))
        if name in layout.random and from_default(row, name, text, step):
            return DynamicValue(text, ("made up",))
        if name in traits.files:
            text = _STORAGE_SUFFIX.sub(lambda suffix: suffix[0] if suffix[0].lower() in step.text else "", text)
        if column.kind in ("datetime", "date"):
            return self._time(text, column.kind == "date", traits.clocks.get(name), step)
        if column.kind == "int" and not row.existed and is_host_numbered(self.outcome, row, name, step):
            return DynamicValue(text, ("counted",))
        if column.kind in ("json", "array"):
            return self._document(text, decode(column, text) if column.kind == "array" else None, name, step) or text
        if column.kind == "decimal":
            return _number(Decimal(text))
        return self._scalar(text, name, step)

    def _time(self, text: str, date: bool, ahead: float | None, step: Step) -> Normalised:
        """`ahead` is how many seconds the column's default lies in the future, as for "expires in a week"."""
        tags = []
        for tag, shift in (("now", 0), ("default", ahead)) if ahead else (("now", 0),):
            if date:
                tags += [f"{tag} {zone}" for zone in self.clock.today_in(text, step, shift)]
            elif self.clock.is_now(text, shift):
                tags.append(tag)
        return DynamicValue(text, tuple(tags)) if tags else text

    def _document(self, text: str, decoded: Any, name: str, step: Step, depth: int = 0) -> Normalised:
        try:
            document = json.loads(text, parse_float=Decimal) if decoded is None else decoded
            return self._node(document, name, step, depth)
        except (ValueError, RecursionError):
            return None

    def _node(self, value: Any, name: str, step: Step, depth: int) -> Normalised:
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
        if self.origins.copies_uncompared_column(name, text):
            return kind, DynamicValue(text, ("echo",))
        if text == step.actor and self.origins.is_audit_name(name, step):
            return kind, DynamicValue(text, ("actor",))
        return kind, self._scalar(text, name, step, depth)

    def _scalar(self, text: str, name: str, step: Step, depth: int = 0) -> Normalised:
        """A text or a number may be a Unix time, a new row's key, JSON in a string, or have such pieces in it."""
        if text[:10].isdigit():
            if _EPOCH.fullmatch(name) and text.isascii() and self.clock.covers(float(text[:10])):
                return DynamicValue(text, ("now",))
            if text.isdigit():
                rows = self.origins.with_key_in_field(name, text)
                return DynamicValue(text, rows=rows) if rows else text
        if text.startswith(("{", "[")) and _has_dynamic_part(document := self._document(text, None, name, step, depth)):
            return document
        if not _PIECE_HINT.search(text):
            return text
        pieces: list[Any] = _PIECE.split(text)
        pieces[1::2] = [self._piece(piece, step) for piece in pieces[1::2]]
        return tuple(pieces) if any(isinstance(piece, DynamicValue) for piece in pieces) else text

    def _piece(self, text: str, step: Step) -> Normalised:
        if rows := self.origins.with_key(text):
            return DynamicValue(text, rows=rows)
        if text.startswith(" ") or (len(text) == 36 and text.lower() in self.origins.generated_uuids):
            return DynamicValue(text, ("made up",))
        return self._time(text, len(text) == len("yyyy-mm-dd"), None, step)


def new_rows_pointed_at(values: dict[str, Normalised]) -> Iterator[tuple[str, Row]]:
    """By column: through a foreign key, or through a plain column that holds the key of exactly one new row."""
    for name, value in values.items():
        if isinstance(value, NewRowKey):
            yield name, value.row
        elif isinstance(value, DynamicValue) and len(value.rows) == 1:
            yield name, value.rows[0]


def _is_literal(layout: Layout, column: Column) -> bool:
    """Whether the column never needs normalising. Most do not, and skipping them saves much time."""
    name = column.name
    if column.kind in ("int", "float"):
        return not (_EPOCH.fullmatch(name) or re.search(r"(^|_)(id|pk|number|sequence|seq|serial)$", name))
    return column.kind in ("bool", "bytes", "time", "other") or name in layout.traits.choices


def _is_prose(text: str) -> bool:
    return text[0].isalpha() and not _PIECE_HINT.search(text)


def _secret_tag(layout: Layout, name: str, text: str, step: Step) -> str:
    """The tag under which two different secrets are equal. It is empty if they must match exactly."""
    if _PASSWORD_HASH.fullmatch(text):
        return "password"  # hashes are salted and the password is not stored, so only "one was set" can be compared
    if _NO_PASSWORD.fullmatch(text):
        return "no password"
    host_made = name in layout.traits.locked or (step.method and not gave_secret(name, step))
    return "made up" if host_made and len(text) >= _SHORTEST_TOKEN else ""


def _number(value: Decimal) -> str:
    """1.50 and 1.5 are one number."""
    text = str(value)
    return text.rstrip("0").rstrip(".") if "." in text and "E" not in text else text


def _has_dynamic_part(value: Normalised) -> bool:
    return any(map(_has_dynamic_part, value)) if isinstance(value, tuple) else isinstance(value, DynamicValue)
