"""Describe a model's field, and its values, to `equality` as a session's journal would."""

import json
from collections.abc import Mapping
from datetime import datetime
from datetime import timezone as zones
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models
from django.utils import timezone
from django.utils.dateparse import parse_datetime
from django.utils.module_loading import import_string

from cowscore_django.conf import config
from cowscore_django.equality import Comparator, FieldRule, ask, comparator_for, mode_for
from cowscore_django.errors import TaskError
from cowscore_django.host.models import Model
from cowscore_django.host.selectors import selects
from cowscore_django.rows.selectors import Selectors
from cowscore_django.rows.tables import Kind


def rule_for(model: Model, field: Any, compare: Mapping[str, str]) -> FieldRule:
    def covers(selector: str) -> bool:
        return selects(Selectors([selector]), model, field)

    kind, path = _kind(field), comparator_for(config().comparators, covers)
    return FieldRule(
        kind,
        comparator=_guarded(path) if path else None,
        mode=mode_for(compare, covers, kind),
        enumerated=field.is_relation or field.choices is not None,
        default=as_json(_constant_default(field)),
    )


def comparable(field: Any, value: Any) -> Any:
    """A value from a task or from the ORM, as JSON. Times are in UTC, and one without a zone is in the site's."""
    if isinstance(field, models.DateTimeField) and isinstance(value, str):
        value = parse_datetime(value) or value
    if isinstance(value, datetime):
        moment = timezone.make_aware(value, timezone.get_default_timezone()) if timezone.is_naive(value) else value
        return moment.astimezone(zones.utc).isoformat()
    return as_json(value)


def as_json(value: Any) -> Any:
    return json.loads(json.dumps(value, cls=_Encoder))


class _Encoder(DjangoJSONEncoder):
    def default(self, value: Any) -> Any:
        if type(value).__name__ in ("ndarray", "Vector", "HalfVector"):  # pgvector's values
            return value.tolist() if hasattr(value, "tolist") else value.to_list()
        try:
            return super().default(value)
        except (TypeError, ValueError):
            return f"\\x{bytes(value).hex()}" if isinstance(value, bytes | memoryview) else str(value)


def _kind(field: Any) -> Kind:
    """Only text and JSON have rules of their own."""
    internal = field.get_internal_type()
    if internal in ("CharField", "TextField", "SlugField", "FileField", "FilePathField"):
        return "text"
    return "json" if internal == "JSONField" else "other"


def _constant_default(field: Any) -> Any:
    """The host's own default functions are not called, because they may have effects."""
    if field.has_default():
        return field.get_default() if field.default in (dict, list) or not callable(field.default) else None
    default = getattr(field, "db_default", None)
    default = default.value if isinstance(default, models.Value) else default
    return default if isinstance(default, str | dict | list) else None


def _guarded(path: str) -> Comparator:
    def comparator(expected: Any, actual: Any) -> float:
        try:
            return ask(import_string(path), expected, actual)
        except Exception as error:  # its message could quote a secret
            raise TaskError(f"The comparator {path} failed with {type(error).__name__}.") from error

    return comparator
