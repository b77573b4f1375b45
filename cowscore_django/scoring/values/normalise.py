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

from cowscore_django.protocols.identifiers import UUID
from cowscore_django.rows.tables import Column
from cowscore_django.rows.values import decode
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.attempt import Step
from cowscore_django.scoring.inputs.clock import DATE, MOMENT
from cowscore_django.scoring.inputs.outcome import Outcome, Row, Version
from cowscore_django.scoring.inputs.rules import Layout, ProductRules
from cowscore_django.scoring.inputs.traits import Traits
from cowscore_django.scoring.values.origins import (
    Origins,
    acting_user,
    block_keys,
    from_default,
    gave_secret,
    is_host_numbered,
    is_named,
)

# The pieces of a text that may differ between right attempts: a UUID, a time, or an id as in /issues/7/.
_PIECES = (UUID.pattern, MOMENT, DATE, r"(?<=/)\d+(?=/)")
_PIECE_HINT = re.compile(r'[-/.]\w|="')
_PASSWORD_HASH = re.compile(r"(pbkdf2_\w+|argon2|bcrypt\w*|scrypt|md5|sha1)\$\S+\$\S+|\$(2[aby]|argon2\w+)\$\S+")
_NO_PASSWORD = re.compile(r"![A-Za-z0-9]{40}")
_STORAGE_SUFFIX = re.compile(r"_[A-Za-z0-9]{7}(?=(\.\w+)*$)")  # Django's, for a file whose name is taken
_EPOCH = re.compile(r"timestamp|\w+_(at|ts)")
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
        self.off, self.products = outcome.layouts.rules.off, outcome.layouts.rules.products
        self._pieces = re.compile(f"({'|'.join([*_PIECES, *self.products.keys, *self.products.made_up])})")
        self._normalised: dict[Version, dict[str, Normalised]] = {}
        self._candidates: dict[Layout, list[tuple[Column, bool]]] = {}

    @cached_property
    def origins(self) -> Origins:
        return Origins(self.outcome)

    def values_of(self, row: Row, version: Version) -> dict[str, Normalised]:
        """The row's values, normalised. Those that the session did not write are left as they are."""
        if version not in self._normalised:
            values: dict[str, Normalised] = dict(version.values)
            traits = self.outcome.attempt.traits.get(row.layout.name)
            for column, plain_text in self._candidate_columns(row.layout):
                text = version.values.get(column.name)
                if text and traits and traits.plain and (plain := self._plain(row, traits, column.name, text)):
                    values[column.name] = plain
                elif text and not (plain_text and _is_prose(text)) and (step := row.writer(version, column.name)):
                    values[column.name] = self._value(row, version, column, text, step)
            self._normalised[version] = values
        return self._normalised[version]

    def _plain(self, row: Row, traits: Traits, name: str, text: str) -> Normalised:
        """An encrypted value is compared by what it reads as, unless the host made that up."""
        if not (plain := traits.plain_of(name, text)):
            return None
        made_up = name in row.layout.random and not row.existed and not row.versions[0].step.mentions_field(name)
        return self._tagged(text, f"{excuses.ENCRYPTED} {plain}", *([excuses.GENERATED] if made_up else []))

    def _tagged(self, text: str, *tags: str) -> Normalised:
        """A tag starts with the name of its rule."""
        tags = tuple(tag for tag in tags if tag.partition(" ")[0] not in self.off) if self.off else tags
        return DynamicValue(text, tags) if tags else text

    def _candidate_columns(self, layout: Layout) -> list[tuple[Column, bool]]:
        """The columns that may need normalising, each with whether it is plain text with no special role."""
        if layout not in self._candidates:
            columns = (layout.table.column(name) for name in layout.compared)
            traits = layout.traits
            special = {*layout.pointers, *layout.random, *traits.generic, *traits.paths, *traits.secret, *traits.files}
            special.update(self.outcome.attempt.traits.get(layout.name, traits).plain)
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
            return self._tagged(text, excuses.ACTING_USER)
        if target:
            return text
        if name in traits.paths and not row.existed and excuses.TREE_POSITION not in self.off:
            # A tree path ends in the node's position, which depends on its siblings. Only the parent is compared.
            parent = text[: -traits.paths[name]]
            new = self.origins.created(layout.name, name).get(parent)
            return NewRowKey(parent, new) if new else parent
        if name in traits.secret and (tag := _secret_tag(layout, name, text, step)):
            return self._tagged(text, tag)
        if name in layout.random and from_default(row, name, text, step):
            return self._tagged(text, excuses.GENERATED)
        if name in traits.files and excuses.FILE_SUFFIX not in self.off:
            text = _STORAGE_SUFFIX.sub(lambda suffix: suffix[0] if suffix[0].lower() in step.text else "", text)
        if column.kind in ("datetime", "date"):
            return self._time(text, column.kind == "date", traits.clocks.get(name), step)
        if column.kind == "int" and not row.existed and is_host_numbered(self.outcome, row, name, step):
            return self._tagged(text, excuses.NEXT_NUMBER)
        if column.kind in ("json", "array"):
            return self._document(text, decode(column, text) if column.kind == "array" else None, name, step) or text
        if column.kind == "decimal":
            return _number(Decimal(text))
        return self._scalar(text, name, step)

    def _time(self, text: str, date: bool, ahead: float | None, step: Step) -> Normalised:
        """`ahead` is how many seconds the column's default lies in the future, as for "expires in a week"."""
        tags = []
        for tag, shift in ((excuses.NOW, 0), (f"{excuses.NOW} default", ahead)) if ahead else ((excuses.NOW, 0),):
            if date:
                tags += [f"{tag} {zone}" for zone in self.clock.today_in(text, step, shift)]
            elif self.clock.is_now(text, shift):
                tags.append(tag)
        return self._tagged(text, *tags)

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
            names = {keys[1]: str(value[keys[0]])} if (keys := block_keys(value, self.products)) else {}
            return "{", *((key, self._node(value[key], names.get(key, key), step, depth + 1)) for key in sorted(value))
        if value is None or isinstance(value, bool):
            return json.dumps(value)
        kind, text = ('"', value) if isinstance(value, str) else ("#", _number(Decimal(str(value))))
        if self.origins.copies_uncompared_column(name, text):
            return kind, self._tagged(text, excuses.COPIED_COLUMN)
        if text == step.actor and self.origins.is_audit_name(name, step):
            return kind, self._tagged(text, excuses.ACTING_USER)
        return kind, self._scalar(text, name, step, depth)

    def _scalar(self, text: str, name: str, step: Step, depth: int = 0) -> Normalised:
        """A text or a number may be a Unix time, a new row's key, JSON in a string, or have such pieces in it."""
        if text[:10].isdigit():
            if _is_unix_time(name, self.products) and text.isascii() and self.clock.covers(float(text[:10])):
                return self._tagged(text, excuses.NOW)
            if text.isdigit():
                rows = self.origins.with_key_in_field(name, text)
                return DynamicValue(text, rows=rows) if rows else text
        if text.startswith(("{", "[")) and _has_dynamic_part(document := self._document(text, None, name, step, depth)):
            return document
        if not _PIECE_HINT.search(text):
            return text
        pieces: list[Any] = self._pieces.split(text)
        pieces[1::2] = [self._piece(piece, step) for piece in pieces[1::2]]
        return tuple(pieces) if any(isinstance(piece, DynamicValue) for piece in pieces) else text

    def _piece(self, text: str, step: Step) -> Normalised:
        if rows := self.origins.with_key(text):
            return DynamicValue(text, rows=rows)
        if is_named(text, self.products.made_up) or (len(text) == 36 and text.lower() in self.origins.generated_uuids):
            return self._tagged(text, excuses.GENERATED)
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
        return not (
            _is_unix_time(name, layout.rules.products) or re.search(r"(^|_)(id|pk|number|sequence|seq|serial)$", name)
        )
    return column.kind in ("bool", "bytes", "time", "other") or name in layout.traits.choices


def _is_unix_time(name: str, products: ProductRules) -> bool:
    return bool(_EPOCH.fullmatch(name)) or is_named(name, products.unix_times)


def _is_prose(text: str) -> bool:
    return text[0].isalpha() and not _PIECE_HINT.search(text)


def _secret_tag(layout: Layout, name: str, text: str, step: Step) -> str:
    """The tag under which two different secrets are equal. It is empty if they must match exactly."""
    if _PASSWORD_HASH.fullmatch(text):
        return excuses.PASSWORD  # hashes are salted, so only "one was set" can be compared
    if _NO_PASSWORD.fullmatch(text):
        return f"{excuses.PASSWORD} unusable"
    host_made = name in layout.traits.locked or (step.method and not gave_secret(name, step))
    return excuses.GENERATED if host_made and len(text) >= _SHORTEST_TOKEN else ""


def _number(value: Decimal) -> str:
    """1.50 and 1.5 are one number."""
    text = str(value)
    return text.rstrip("0").rstrip(".") if "." in text and "E" not in text else text


def _has_dynamic_part(value: Normalised) -> bool:
    return any(map(_has_dynamic_part, value)) if isinstance(value, tuple) else isinstance(value, DynamicValue)
