"""Where a value came from: the request, a row that the session made, or the host itself."""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from cowscore_django.protocols.identifiers import UUID
from cowscore_django.protocols.messages import leaves
from cowscore_django.scoring.inputs import excuses
from cowscore_django.scoring.inputs.attempt import MASK, Step, words
from cowscore_django.scoring.inputs.outcome import Outcome, Row
from cowscore_django.scoring.inputs.rules import Layout, ProductRules

_AUDIT = re.compile(r"((last_)?(created|updated|modified|changed|edited|deleted)_by|creator|author|actor)(_id)?")
_MAYBE_AUDIT = re.compile(r"(\w+_by|user|owner|history_user)(_id)?")
_COUNTER = re.compile(r"number|sequence|sequence_number|seq|serial")
_OTHER_SECRET = re.compile("passw|csrf", re.IGNORECASE)
_GENERATED_UUID_VERSIONS = ("1", "4", "7")  # from the clock or from chance; 3 and 5 are hashes of a name
_ANY_ROW = frozenset({"object", "entity", "target", "record", "row", "instance"})


def acting_user(row: Row, column: str, step: Step) -> bool:
    """Whether a column that holds the acting user records who acted, rather than whom the agent chose."""
    traits = row.layout.traits
    if column not in traits.users or "assign" in column.removesuffix("assigned_by_id"):
        return False
    if _AUDIT.fullmatch(column):
        return not _request_sets(column, step)
    if row.existed and not column.endswith("_by_id"):
        return False
    return (column in traits.locked or bool(_MAYBE_AUDIT.fullmatch(column))) and not _chose_user(column, step)


def _request_sets(column: str, step: Step) -> bool:
    """Whether the request itself sets the field, as in "make Ann the author"."""
    return any(name.removesuffix("_id") == column.removesuffix("_id") for name, _ in leaves(step.exchange.arguments))


def _chose_user(name: str, step: Step) -> bool:
    """Whether the request picks a user, by a field such as `user` or `member`, or by the acting user's name."""
    named = bool(step.actor_name and f'"{step.actor_name.lower()}"' in step.text)
    return named or step.mentions_field(f"{name} user member")


def from_default(row: Row, column: str, text: str, step: Step) -> bool:
    """Whether a value in a column with a random default came from that default, rather than from the agent."""
    layout = row.layout
    length = layout.random[column]
    if length and len(text) != length:
        return False
    if step.method and column in layout.traits.secret:
        return not gave_secret(column, step)
    if step.method:  # a short value could occur in the request by chance, so its field's name is looked for instead
        return not step.mentions_field(column) if len(text) < 8 else text.lower() not in step.text
    if UUID.fullmatch(text):
        # `uuid.UUID.version` is None for a UUID with non-standard variant bits, so the digit is read directly.
        version = text.split("-")[2][0]
        return version in _GENERATED_UUID_VERSIONS
    return not row.existed


def gave_secret(column: str, step: Step) -> bool:
    """
    Whether the request may have supplied this secret. Secrets are masked before a request is stored, so the evidence
    is a field with a name like the column's, or a masked value in any field but a password or a CSRF token.
    """
    masked = (name for name, value in leaves(step.exchange.arguments) if isinstance(value, str) and MASK in value)
    return step.mentions_field(column) or not all(_OTHER_SECRET.search(name) for name in masked)


def is_host_numbered(outcome: Outcome, row: Row, column: str, step: Step) -> bool:
    """
    Whether the host gave a new row the next number, as for issue WEB-8. Not for rows that one request creates
    together: their numbers record the order that the agent asked for.
    """
    if (
        not _is_counter(row.layout, column)
        or step.mentions_field(column)
        or excuses.NEXT_NUMBER in row.layout.rules.off
    ):
        return False
    if not step.method and column not in row.layout.traits.locked:
        return False
    alone = outcome.births[step.number, row.layout.name] == 1
    return alone and not re.search(rf"\b{row.image.values.get(column)}\b", step.text)


def _is_counter(layout: Layout, column: str) -> bool:
    return bool(_COUNTER.fullmatch(column)) or is_named(column, layout.rules.products.counters)


def is_named(name: str, patterns: Sequence[str]) -> bool:
    return any(re.search(pattern, name) for pattern in patterns)


def block_keys(value: dict[str, Any], products: ProductRules) -> Sequence[str] | None:
    """If the object is a product's block of content: the keys of its type, its value and its id."""
    fitting = (keys for keys in products.blocks if value.keys() == set(keys) and UUID.fullmatch(str(value[keys[2]])))
    return next(fitting, None)


def _hashes(layout: Layout) -> list[str]:
    return [name for name in layout.compared if is_named(name, layout.rules.products.hashes)]


def _block_ids(text: str, products: ProductRules) -> list[str]:
    found = []

    def note(value: dict[str, Any]) -> None:
        if keys := block_keys(value, products):
            found.append(value[keys[2]].lower())

    if products.blocks and text.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            json.loads(text, object_hook=note)
    return found


class Origins:
    """Indexes of one session's new rows and generated values. Each is built on first use, as most are not needed."""

    def __init__(self, outcome: Outcome) -> None:
        self.outcome = outcome
        self._created: dict[tuple[str, str], dict[str | None, Row]] = {}

    def created(self, table: str, column: str) -> dict[str | None, Row]:
        """A table's new rows, by their value in one column."""
        if (table, column) not in self._created:
            new = self.outcome.created
            self._created[table, column] = {values.get(column): row for row, values in new if row.layout.name == table}
        return self._created[table, column]

    def with_key(self, text: str) -> tuple[Row, ...]:
        """The new rows, of any table, that have this key."""
        return tuple(self._keys.get(text, ()))

    def with_key_in_field(self, name: str, text: str) -> tuple[Row, ...]:
        """
        As `with_key`, but only rows that the field's name fits, because small numbers are often equal by chance.
        A 7 in `page_id` can be the new page 7, and in `object_id` any new row 7. A 7 in `quantity` is just a number.
        """
        rows = self.with_key(text)
        about = words(name) if rows else frozenset()
        if not name.lower().endswith(("id", "ids", "pk")):
            return tuple(row for row in rows if about in self._table_words[row.layout.name])
        fitting = (row for row in rows if any(about <= each for each in self._table_words[row.layout.name]))
        return rows if about <= _ANY_ROW else tuple(fitting)

    def copies_uncompared_column(self, name: str, text: str) -> bool:
        """
        Whether a field of a JSON document repeats a column that is ignored, generated or compared loosely. A page's
        revision, say, holds a copy of the page's `updated_at`, and must not fail where the column itself would not.
        """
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
    def _table_words(self) -> dict[str, set[frozenset[str]]]:
        """What each table is called: by its model, and by the foreign keys that point at it."""
        names: dict[str, set[frozenset[str]]] = {}
        for table in self.outcome.attempt.tables.values():
            names.setdefault(table.name, set()).add(words(table.label.rpartition(".")[2]))
            for column in table.columns:
                if column.references:
                    names.setdefault(column.references[0], set()).add(words(column.name))
        return names

    @cached_property
    def _uncompared(self) -> set[tuple[str, str | None]]:
        found: set[tuple[str, str | None]] = set()
        counters: dict[Layout, list[str]] = {}
        for row in self.outcome.rows:
            layout, step = row.layout, row.versions[0].step
            if layout not in counters:
                counters[layout] = [name for name in layout.compared if _is_counter(layout, name)]
            names = {*layout.skipped, *layout.modes, *layout.comparators}
            if not row.existed:
                names.update(layout.random, layout.traits.paths)
                names.update(name for name in counters[layout] if is_host_numbered(self.outcome, row, name, step))
            found.update((layout.field(name), version.values.get(name)) for version in row.versions for name in names)
        return found

    @cached_property
    def generated_uuids(self) -> set[str]:
        """The UUIDs that the host generated: written before any request, response or existing row had held them."""
        known = {key for names in self.outcome.attempt.names.known.values() for key in names}
        made: set[str] = set()
        for step in self.outcome.steps:
            known.update(UUID.findall(step.text))
            written = []
            for change in step.changes:
                layout = self.outcome.layouts[change.table]
                old = (*change.before.values(), *change.context.values(), *map(change.after.get, layout.pointers))
                known.update(UUID.findall(" ".join(text for text in old if text)))
                made.update(
                    key for text in change.after.values() if text for key in _block_ids(text, layout.rules.products)
                )
                # ORM code has no request to show what it chose, so only columns that the host fills in count.
                free = change.after if step.method else [*layout.traits.locked, *layout.random, *_hashes(layout)]
                written += [change.after.get(name) or "" for name in free]
            made.update(text for text in UUID.findall(" ".join(written).lower()) if text not in known)
            known.update(UUID.findall(str(step.response)))
        return made
