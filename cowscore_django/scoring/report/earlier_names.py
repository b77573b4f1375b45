"""What rows were called before a session renamed them. The host is asked for names only once, at finishing."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cowscore_django.rows.changes import RowChange, Values
from cowscore_django.rows.net import Net
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.names import Names, key_text


def names_before(
    names: Names,
    changes: Sequence[RowChange],
    tables: Mapping[str, Table],
    show: Callable[[Table, Values], dict[str, Any]],
) -> Names:
    """Undo `changes` in the names: a name that holds a column's new text gets the old one, masked by `show`."""
    earlier: dict[str, dict[str, str]] = {}
    for row in Net(change for change in changes if change.action == "update"):
        if not (name := names.row(row.table, row.key)):
            continue
        table = tables[row.table]
        texts = {column: new for column, new in row.after.items() if new and table.column(column).kind == "text"}
        # The longest, since a status "closed" may be found in the name "Sprint 11 (closed)" by chance.
        column = max((column for column in texts if texts[column] in name), key=lambda c: len(texts[c]), default=None)
        if column and (old := row.before.get(column)):
            shown = str(show(table, {column: old})[column])
            earlier.setdefault(row.table, {})[key_text(row.key)] = shown.join(name.rsplit(texts[column], 1))
    return names | Names(earlier) if earlier else names
