"""The differences that a task's expectations let pass, each under the name of its rule."""

from collections.abc import Mapping, Sequence
from typing import Any

from cowscore_django.conf import config
from cowscore_django.host.models import Model, key_fields
from cowscore_django.host.secrets import is_secret
from cowscore_django.redaction import MASK

ENTERED_WHERE = "entered-where"
LEFT_WHERE = "left-where"
DELETED_OUTSIDE = "deleted-outside"
MET_OUTSIDE = "met-outside"
SIBLING_KEY = "sibling-key"
MOVED_LINK = "moved-link"

_MOST_ROWS = 3


def applies(rule: str) -> bool:
    return rule not in config().rules_off


def called(model: Model, row: Mapping[str, Any]) -> str:
    """A row from `subjects.describe`, by its name or else its key."""
    key = MASK if any(map(is_secret, key_fields(model))) else ", ".join(map(str, row["key"]))
    return f'"{row.get("name") or key}"'


class Excuses:
    """Rows that are excused for one reason share an entry, so a bulk change does not make thousands."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str, str, str], list[str]] = {}

    def add(self, model: Model, row: Mapping[str, Any], field: str, rule: str, why: str) -> None:
        self._rows.setdefault((model._meta.label, field, rule, why), []).append(called(model, row))

    def as_json(self) -> list[dict[str, str]]:
        return [
            {"model": model, "field": field, "rule": rule, "evidence": f"{_listed(rows)}: {why}."}
            for (model, field, rule, why), rows in self._rows.items()
        ]


def _listed(rows: Sequence[str]) -> str:
    return ", ".join(rows[:_MOST_ROWS]) + (f" and {len(rows) - _MOST_ROWS} more" if len(rows) > _MOST_ROWS else "")
