"""What cowscore/admin/review/row.html shows of a row that `promotion.wording.documents` has described."""

from typing import Any

from cowscore_django.host.models import fields_by_column, model_for_table
from cowscore_django.host.names import key_text
from cowscore_django.promotion.wording.fields import field_name
from cowscore_django.promotion.wording.names import noun


def shown_row(document: dict[str, Any], bookkeeping: bool = False) -> dict[str, Any]:
    """An audit entry of release 0.1.0 has no `name`, `names` or `soft_delete`."""
    model, updated = model_for_table(document["table"]), document["action"] == "update"
    values = document["after"] or document["before"]

    def cell(side: str, column: str) -> dict[str, Any]:
        return {"value": document[side].get(column), "name": document.get("names", {}).get(side, {}).get(column)}

    # JSON columns forget the order of their keys; the model remembers it.
    columns = [column for column in {**fields_by_column(model), **values} if column in values]
    if not updated:  # the key is in the heading
        columns = [
            c for c in columns if c not in document["key"] or cell("after", c)["name"] or cell("before", c)["name"]
        ]
    blank = [] if updated else [column for column in columns if values[column] in (None, "", [], {})]
    return {
        "action": "delete" if document.get("soft_delete") else document["action"],
        "soft": document.get("soft_delete"),
        "updated": updated,
        "noun": noun(model, document["model"] or document["table"]),
        "name": document.get("name"),
        "key": key_text(document["key"]),
        "bookkeeping": bookkeeping,
        "fields": [
            (
                field_name(model, column),
                cell("before", column),
                cell("after" if document["after"] else "before", column),
            )
            for column in columns
            if column not in blank
        ],
        "blank": [field_name(model, column) for column in blank],
    }
