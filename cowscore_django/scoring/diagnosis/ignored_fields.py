"""Find the request fields that the host accepted and wrote nowhere."""

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property
from typing import Any

from cowscore_django.protocols.identifiers import UUID, key_in
from cowscore_django.protocols.messages import leaves
from cowscore_django.scoring.inputs.attempt import Step, words
from cowscore_django.scoring.inputs.rules import Layout, Layouts

# Fields that steer a request rather than carry data: CSRF tokens, formset management fields, submit buttons.
_CONTROL = re.compile(
    r"_.*|csrf.*|.*-(TOTAL|INITIAL|MIN_NUM|MAX_NUM)_FORMS|.*[-_](count|ORDER|DELETE|order|deleted)|initial-.*"
    r"|(action|submit|confirm|notify|send)([-_].*)?|next|post|index|select_across|format|force|query|operationName"
    r"|clientMutationId"
)
_HUMP = re.compile(r"(?<=[a-z0-9])(?=[A-Z])")
_NUMBER = re.compile(r"-?[0-9]{1,20}(\.[0-9]{1,20})?")
_TRUTH = {"true": "t", "on": "t", "false": "f"}
_MOST_CHANGES = 200  # a bulk write repeats itself


def ignored_fields(step: Step, layouts: Layouts) -> list[str]:
    """
    The request's fields that left no trace. A field left one if its value was written, was in its column already, or
    was used in a query. It also did if a column of that name changed, since the host may have converted the value.
    """
    traces = _Traces(step, layouts)
    ignored = []
    for name, value in step.exchange.fields:
        if _CONTROL.fullmatch(name):
            continue
        column = _HUMP.sub("_", name).lower()  # GraphQL's dueDate is the column due_date
        given = list(_given(value))
        if given and not any(traces.has(name, text) for text in given[:50]):
            ignored.append(name)
        if (value is None or value is False) and (traces.still_set(name) or traces.still_set(column)):
            ignored.append(name)
    return list(dict.fromkeys(ignored))


def _given(value: Any) -> Iterator[str]:
    """The values in a field that can be looked for, in lower case. Nulls, false and masked secrets cannot."""
    for _, leaf in leaves(value):
        text = str(leaf).strip().lower()
        if leaf is None or not text.strip("*") or leaf is False:
            continue
        if text[0] in "{[":  # a document inside a form field
            try:
                yield from _given(json.loads(leaf))
                continue
            except (ValueError, RecursionError):
                pass
        yield text
        if key := key_in(str(leaf).strip()):
            yield key.lower()


class _Traces:
    """What one operation wrote and queried, indexed for finding a request's values in it."""

    def __init__(self, step: Step, layouts: Layouts) -> None:
        self.step, self.layouts = step, layouts

    def has(self, name: str, text: str) -> bool:
        """
        Whether there is evidence that the host used the value `text`, which the request sent in the field `name`.

        There is if the value was written, was already in a column with a similar name, or was a query's parameter.
        Unless it is a number or a UUID, a change to the field's column is enough, since the host may have converted it:
        `priority: "high"` may be stored as 3.
        """
        changes = (change for change in self.step.changes[:_MOST_CHANGES] if not self.layouts[change.table].ignored)
        if any((c.after.get(name) or c.after.get(f"{name}_id") or "").lower() == text for c in changes):
            return True  # the usual case, which needs none of the indexes
        plain, about = _plain(text), words(name)
        number = _number(text) is not None
        if plain in self._written or (not number and len(text) > 2 and text in self._prose):
            return True
        for column_words, layout, column, value, changed in self._cells:
            if about and about.isdisjoint(column_words):
                continue
            if _plain(value) == plain:
                return True
            pointer = column in layout.pointers
            if changed and not (number or UUID.fullmatch(text)) and (about <= column_words or pointer):
                return True
        if not (number or UUID.fullmatch(text)):
            return text in self._looked_up
        # An id needs more evidence, since a host may look it up and then drop it. The request itself, and not one of
        # its background tasks, must have queried it. If the response has this field, it must show the id there.
        # Otherwise, for a number, the SQL must mention a word of the field's name.
        if not self._looked_up.get(text):
            return False
        response = self.step.exchange.result
        if isinstance(response, dict) and name in response:
            return any(text in shown for shown in _given(response[name]))
        sql = " ".join(str(statement.get("sql")) for statement in self.step.statements).lower()
        return not number or not about or any(word in sql for word in about)

    def still_set(self, name: str) -> bool:
        """A null or a false leaves no trace to look for. It was dropped if the saved rows kept a value by that name."""
        kept = [
            column not in change.after and value not in (None, "", "f") and not layout.at_default(column, value)
            for change in self.step.changes[:_MOST_CHANGES]
            if not (layout := self.layouts[change.table]).ignored
            for column, value in (change.context | change.after).items()
            if column in (name, f"{name}_id")
        ]
        return bool(kept) and all(kept)

    @cached_property
    def _cells(self) -> list[tuple[frozenset[str], Layout, str, str, bool]]:
        """Each value in the written rows: its column's words, table, column, text, and whether it was just set."""
        cells: dict[tuple[Layout, str, str, bool], None] = {}
        for change in self.step.changes[:_MOST_CHANGES]:
            layout = self.layouts[change.table]
            if not layout.ignored:  # a log of requests repeats every field
                for name, value in (change.key | change.context | change.before | change.after).items():
                    changed = name in change.after and not layout.at_default(name, value)
                    if value:
                        cells[layout, name, value.lower(), changed] = None
        about = {(layout, name): _column_words(layout, name) for layout, name, _, _ in cells}
        return [(about[layout, name], layout, name, value, changed) for layout, name, value, changed in cells]

    @cached_property
    def _written(self) -> set[str]:
        """The values that were set, except integer keys: those are often equal by chance, so their name must fit."""
        return {
            _plain(value)
            for _, layout, name, value, changed in self._cells
            if changed and not (value.isdigit() and (name in layout.pointers or name in layout.table.key))
        }

    @cached_property
    def _prose(self) -> str:
        cells = self._cells
        return "\n".join(v for _, layout, n, v, new in cells if new and layout.table.column(n).kind != "datetime")

    @cached_property
    def _looked_up(self) -> dict[str, bool]:
        """The statements' parameters, each with whether the request itself used it, and not only one of its tasks."""
        found: dict[str, bool] = {}
        for statement in self.step.statements:
            if not str(statement.get("sql")).lstrip().upper().startswith("INSERT"):
                for _, leaf in leaves(statement.get("params")):
                    text = str(leaf).strip("%").lower()
                    found[text] = found.get(text) or not statement.get("origin")
        return found


def _column_words(layout: Layout, column: str) -> frozenset[str]:
    """A key also goes by its model's name, and so does each end of a link."""
    named = words(column)
    if column in layout.table.key or (layout.link and column in layout.pointers):
        named |= words(layout.table.label.rpartition(".")[2])
    return named


def _number(text: str) -> Decimal | None:
    return Decimal(text) if _NUMBER.fullmatch(text) else None


def _plain(text: str) -> str:
    """One spelling for a value in a request and in a row: "t" for "true", and "1.5" for "1.50"."""
    number = None if text.isdigit() else _number(text)
    return _TRUTH.get(text, text) if number is None else f"{number.normalize():f}"
