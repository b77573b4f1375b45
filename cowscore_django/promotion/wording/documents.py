"""A changed row in full, masked and with its names, as the audit stores it and the pages show it."""

from typing import Any

from cowscore_django.host.soft_deletes import is_soft_delete
from cowscore_django.promotion.results import as_document
from cowscore_django.promotion.wording.names import RowNames
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table


def named_document(table: Table, change: RowChange | NetRow, names: RowNames) -> dict[str, Any]:
    """`names` has, for "before" and "after", the name of the row that each foreign key points at."""
    sides = {"before": change.before, "after": change.after}
    return as_document(table, change) | {
        "soft_delete": is_soft_delete(table, change),
        "name": names.row(table, change.key),
        "names": {side: names.pointed_at(table, change.context | values, values) for side, values in sides.items()},
    }
