"""What a promotion did, would do, or was stopped by. Every value here is masked."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any
from uuid import UUID

from django.template.defaultfilters import pluralize

from cowscore_django.errors import Conflict
from cowscore_django.host.secrets import shown
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.net import NetRow
from cowscore_django.rows.tables import Table

_MOST_NAMED = 5


@dataclass(frozen=True)
class Clash:
    """
    One conflict. `before`, `agent` and `production` are the three values, where it has a `column`. For the kind
    "differs", `agent` is what was approved, and `production` is what the app would write now.
    """

    kind: str  # docs/promotion.md lists them
    detail: str
    row: str = ""
    operations: tuple[int, ...] = ()
    column: str = ""
    before: Any = None
    agent: Any = None
    production: Any = None
    table: str = ""  # the journal's name for the row's table
    key: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Need:
    operation: int
    needs: int
    reason: str

    def __str__(self) -> str:
        return f"Operation {self.operation} needs operation {self.needs}, which {self.reason}."


@dataclass
class Promotion:
    session: UUID
    operations: list[int]
    dry_run: bool
    status: str  # of the session, afterwards
    summary: str = ""
    changes: list[dict[str, Any]] = field(default_factory=list)  # the net
    effects: list[dict[str, Any]] = field(default_factory=list)
    conflicts: list[Clash] = field(default_factory=list)
    missing: list[Need] = field(default_factory=list)
    remaining: list[int] = field(default_factory=list)  # operations that are still to decide
    warnings: list[str] = field(default_factory=list)
    unreleased: list[str] = field(default_factory=list)  # why effects are still in the outbox
    method: str = "rows"  # or "rerun"
    recomputed: list[dict[str, Any]] = field(default_factory=list)  # each has model, key, field, was and now
    digest: str = ""  # names a re-run's outcome, so that a person can accept exactly that one

    def as_json(self) -> dict[str, Any]:
        return asdict(self) | {"session": str(self.session)}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Promotion":
        conflicts = [Clash(**clash | {"operations": tuple(clash["operations"])}) for clash in data["conflicts"]]
        missing = [Need(**need) for need in data["missing"]]
        return replace(cls(**data), session=UUID(data["session"]), conflicts=conflicts, missing=missing)


class Refused(Conflict):
    """A conflict or a missing dependency stopped the promotion. `promotion` lists them all."""

    def __init__(self, promotion: Promotion) -> None:
        self.promotion = promotion
        reasons = [str(need) for need in promotion.missing] + [clash.detail for clash in promotion.conflicts]
        more = f" And {len(reasons) - _MOST_NAMED} more." if len(reasons) > _MOST_NAMED else ""
        super().__init__(f"Nothing was promoted. {' '.join(reasons[:_MOST_NAMED])}{more}")


def refuse(promotion: Promotion, conflicts: Iterable[Clash]) -> None:
    """Raise if there are any."""
    promotion.conflicts = list(conflicts)
    if promotion.conflicts:
        raise Refused(promotion)


def as_document(table: Table, change: RowChange | NetRow) -> dict[str, Any]:
    values = {name: shown(table, getattr(change, name)) for name in ("key", "before", "after")}
    return {"table": table.name, "model": table.model, "action": change.action, **values}


def numbered(numbers: Iterable[int]) -> str:
    """Such as "operation 3" or "operations 1, 3"."""
    ordered = sorted(numbers)
    return f"operation{pluralize(ordered)} {', '.join(map(str, ordered))}" if ordered else "no operations"
