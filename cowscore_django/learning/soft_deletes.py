"""Columns that a delete sets, in place of removing the row."""

import re
from collections.abc import Iterator

from cowscore_django.host.conventions import gains_delete_mark
from cowscore_django.host.models import stamp_columns
from cowscore_django.learning.fields import Fields, selector_of
from cowscore_django.learning.proposals import Proposal, Tally
from cowscore_django.learning.requests import Request, Write
from cowscore_django.rows.tables import Table

_SAYS_DELETED = re.compile(r"(is_|date_)?(deleted|removed|trashed)(_at|_on|_date)?")


class SoftDeleteEvidence:
    def __init__(self, fields: Fields) -> None:
        self._fields = fields
        self._marks: dict[tuple[str, str], tuple[Table, Tally]] = {}
        self._by_deletes: set[tuple[str, str]] = set()
        self._otherwise: dict[tuple[str, str], str] = {}  # a route that set the column, and is no delete

    def see(self, request: Request) -> None:
        if request.is_read:
            return
        removes = any(write.direct and write.change.action == "delete" for write in request.writes)
        found: dict[tuple[str, str], Table] = {}
        for write in (write for write in request.writes if write.edits):
            marks = _marks(request, write)
            named = [name for name in marks if _SAYS_DELETED.fullmatch(name)]
            if not named and len(marks) == 1 and request.is_delete and not removes and _is_target(request, write):
                named = marks
            found |= {(write.table.name, name): write.table for name in named}
            if not request.is_delete:
                self._otherwise |= {(write.table.name, name): request.route for name in marks if name not in named}
        self._by_deletes.update(found if request.is_delete else ())
        for place, table in found.items():
            self._marks.setdefault(place, (table, Tally()))[1].add(request.route)

    def end_session(self) -> None:
        pass

    def proposals(self) -> Iterator[Proposal]:
        # Of several models that inherit one field, the first is quoted, and a delete is the better evidence.
        for place, (table, tally) in sorted(self._marks.items(), key=lambda item: item[0] not in self._by_deletes):
            evidence = f"{tally.describe()} set it in {table.label}, and left the row in place."
            objection = self._fields.objection(table, place[1])
            if place in self._otherwise:
                objection = objection or f"{self._otherwise[place]} sets it too, and is no delete"
            selectors = [selector_of(table, place[1])] if objection else self._fields.with_heirs(table, place[1])
            yield from (Proposal("SOFT_DELETE", selector, evidence, objection) for selector in selectors)


def _marks(request: Request, write: Write) -> list[str]:
    """The flags that this update raised, and the empty times that it set to now."""
    table, change = write.table, write.change
    raised = (name for name in change.after if gains_delete_mark([name], change.before, change.after))
    marks = [n for n in raised if table.column(n).kind == "bool" or request.is_now(table, n, change.after[n])]
    return [name for name in marks if name not in stamp_columns(table)] if marks else []


def _is_target(request: Request, write: Write) -> bool:
    """Whether it is the row that was to be deleted, and not its parent or the caller's token."""
    path = [part for part in request.operation.path.split("/") if part]
    last = next((part for part in reversed(path) if part not in request.exchange.name.split("/")), None)
    keys = set(write.change.key.values())
    given = last in keys or any(argument.text in keys for argument in request.arguments)
    by_slug = bool(last and not last.isdecimal() and last in write.row.values())
    return write.direct and (given or by_slug)
