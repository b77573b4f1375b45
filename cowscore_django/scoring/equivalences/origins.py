"""Where a value came from: the request, a row that the session made, or the host itself."""

import json
import re
from contextlib import suppress
from functools import cached_property
from typing import Any

from cowscore_django.scoring.inputs.attempt import MASK, Step, leaves, words
from cowscore_django.scoring.inputs.outcome import Outcome, Row
from cowscore_django.scoring.inputs.rules import Layout

UUID = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}")

_AUDIT = re.compile(r"((last_)?(created|updated|modified|changed|edited|deleted)_by|creator|author|actor)(_id)?")
_MAYBE_AUDIT = re.compile(r"(\w+_by|user|owner|history_user)(_id)?")
_COUNTER = re.compile(r"number|sequence|sequence_id|sequence_number|seq|serial")
_OTHER_SECRET = re.compile("passw|csrf", re.IGNORECASE)
_ANY_ROW = frozenset({"object", "entity", "target", "record", "row", "instance"})


def acting_user(row: Row, column: str, step: Step) -> bool:
    """Whether a column that holds the acting user records who acted, rather than whom the agent chose."""
    traits = row.layout.traits
    if column not in traits.users or "assign" in column.removesuffix("assigned_by_id"):
        return False
    if _AUDIT.fullmatch(column):
        return not (row.existed and _hands_over(column, step))
    if row.existed and not column.endswith("_by_id"):
        return False
    return (column in traits.locked or bool(_MAYBE_AUDIT.fullmatch(column))) and not _chose_user(column, step)


def _hands_over(column: str, step: Step) -> bool:
    """Whether the request itself sets the field, as in "make Ann the author"."""
    return any(name.removesuffix("_id") == column.removesuffix("_id") for name, _ in leaves(step.body))


def _chose_user(name: str, step: Step) -> bool:
    return step.names(f"{name} user member") or bool(step.actor_name and f'"{step.actor_name.lower()}"' in step.text)


def from_default(row: Row, column: str, text: str, step: Step) -> bool:
    """Whether a value in a column with a random default came from that default, rather than from the agent."""
    layout = row.layout
    length = layout.random[column]
    if length and len(text) != length:
        return False
    if step.method and column in layout.traits.secret:
        return not gave_secret(column, step)
    if step.method:
        return not step.names(column) if len(text) < 8 else text.lower() not in step.text
    return text[14] in "147" if UUID.fullmatch(text) else not row.existed


def gave_secret(column: str, step: Step) -> bool:
    """The stored request no longer has a secret's value: only its name, or a mask under some innocent name."""
    masked = (name for name, value in leaves(step.body) if isinstance(value, str) and MASK in value)
    return step.names(column) or not all(_OTHER_SECRET.search(name) for name in masked)


def counted(outcome: Outcome, row: Row, column: str, step: Step) -> bool:
    """Whether the host gave a new row its next number. Rows made together are numbered in the order asked for."""
    if not _COUNTER.fullmatch(column) or step.names(column) or not (step.method or column in row.layout.traits.locked):
        return False
    alone = outcome.births[step.number, row.layout.name] == 1
    return alone and not re.search(rf"\b{row.image.values.get(column)}\b", step.text)


def is_block(value: dict[str, Any]) -> bool:
    """A block of streamed content, whose id is only a handle, whoever chose it."""
    return value.keys() == {"type", "value", "id"} and bool(UUID.fullmatch(str(value["id"])))


def _hashes(layout: Layout) -> list[str]:
    return [name for name in layout.compared if name.endswith("hash")]


def _block_ids(text: str) -> list[str]:
    found = []

    def note(value: dict[str, Any]) -> None:
        if is_block(value):
            found.append(value["id"].lower())

    if text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            json.loads(text, object_hook=note)
    return found


class Origins:
    """Each index is built when it is first needed: most sessions need few of them."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._created: dict[tuple[str, str], dict[str | None, Row]] = {}

    def created(self, table: str, column: str) -> dict[str | None, Row]:
        """A table's new rows, by their value in one column."""
        if (table, column) not in self._created:
            new = self.outcome.created
            self._created[table, column] = {values.get(column): row for row, values in new if row.layout.name == table}
        return self._created[table, column]

    def keyed(self, text: str) -> tuple[Row, ...]:
        """The new rows, of any table, that have this key."""
        return tuple(self._keys.get(text, ()))

    def named_by(self, name: str, text: str) -> tuple[Row, ...]:
        """As `keyed`, where a field's name says that it holds such a key. Small numbers are equal by chance."""
        rows = self.keyed(text)
        about = words(name) if rows else frozenset()
        if not name.lower().endswith(("id", "ids", "pk")):
            return tuple(row for row in rows if about in self._titles[row.layout.name])
        fitting = (row for row in rows if any(about <= title for title in self._titles[row.layout.name]))
        return rows if about <= _ANY_ROW else tuple(fitting)

    def echoes(self, name: str, text: str) -> bool:
        """Whether a document's field repeats a column that is not compared as it stands, as a revision does."""
        return (name, text) in self._uncompared

    def is_audit_name(self, name: str, step: Step) -> bool:
        return bool(_AUDIT.fullmatch(name) or (_MAYBE_AUDIT.fullmatch(name) and not _chose_user(name, step)))

    @cached_property
    def _keys(self) -> dict[str | None, list[Row]]:
        keys: dict[str | None, list[Row]] = {}
        for row, values in self.outcome.created:
            if len(row.layout.table.key) == 1:
                keys.setdefault(values.get(row.layout.table.key[0]), []).append(row)
        return keys

    @cached_property
    def _titles(self) -> dict[str, set[frozenset[str]]]:
        """What each table is called: by its model, and by the foreign keys that point at it."""
        titles: dict[str, set[frozenset[str]]] = {}
        for table in self.outcome.attempt.tables.values():
            titles.setdefault(table.name, set()).add(words(table.label.rpartition(".")[2]))
            for column in table.columns:
                if column.references:
                    titles.setdefault(column.references[0], set()).add(words(column.name))
        return titles

    @cached_property
    def _uncompared(self) -> set[tuple[str, str | None]]:
        found: set[tuple[str, str | None]] = set()
        for row in self.outcome.rows:
            layout, step = row.layout, row.versions[0].step
            names = {*layout.skipped, *layout.modes, *layout.comparators}
            if not row.existed:
                names.update(layout.random, layout.traits.paths)
                names.update(name for name in layout.compared if counted(self.outcome, row, name, step))
            found.update((layout.field(name), version.values.get(name)) for version in row.versions for name in names)
        return found

    @cached_property
    def made_up(self) -> set[str]:
        """The UUIDs that the host wrote before anyone had said them, and that are no real row's key."""
        known = {key for names in self.outcome.attempt.names.known.values() for key in names}
        made: set[str] = set()
        for step in self.outcome.steps:
            known.update(UUID.findall(step.text))
            written = []
            for change in step.changes:
                layout = self.outcome.layouts[change.table]
                old = (*change.before.values(), *change.context.values(), *map(change.after.get, layout.pointers))
                known.update(UUID.findall(" ".join(text for text in old if text)))
                made.update(key for text in change.after.values() if text for key in _block_ids(text))
                # ORM code has no request to show what it chose.
                free = change.after if step.method else [*layout.traits.locked, *layout.random, *_hashes(layout)]
                written += [change.after.get(name) or "" for name in free]
            made.update(text for text in UUID.findall(" ".join(written).lower()) if text not in known)
            known.update(UUID.findall(str(step.response)))
        return made
