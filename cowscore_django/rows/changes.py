"""One row inserted, updated or deleted."""

from dataclasses import dataclass, field
from typing import Literal

Action = Literal["insert", "update", "delete"]

# Column name to PostgreSQL's own text for the value, or None for SQL NULL. Text is the one form that every type
# survives exactly; `values.decode` makes it readable.
Values = dict[str, str | None]


@dataclass(frozen=True, slots=True)
class RowChange:
    """
    insert: `after` is the whole row.
    update: `before` and `after` hold the columns that changed (none, for a save that changed nothing), `key` is the
            key before, and `context` holds the other columns, less secrets and very long values.
    delete: `before` is the whole row, less secrets.
    """

    table: str
    action: Action
    key: Values
    before: Values
    after: Values
    context: Values = field(default_factory=dict)
    derived: bool = False  # written by one of the host's database triggers
    origin: str = ""  # the background task that wrote it; empty for the request itself
