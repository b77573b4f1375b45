"""Read what scoring needs to know from the host's models."""

import json
import logging
import uuid
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.db.models import CASCADE, Field, FileField, JSONField, Model
from django.utils import timezone
from django.utils.crypto import salted_hmac

from cowscore_django.context import current
from cowscore_django.host.generic_keys import content_type_target, generic_keys
from cowscore_django.host.models import fields_by_column, is_automatic, model_of, table_name
from cowscore_django.host.secrets import random_keys, secret_columns
from cowscore_django.host.stored_values import as_host_reads
from cowscore_django.rows.changes import RowChange
from cowscore_django.rows.tables import Table
from cowscore_django.scoring.inputs.traits import Traits, digest
from cowscore_django.scoring.storage.bookkeeping import placeholders

logger = logging.getLogger("cowscore")

_HARMLESS = (uuid.uuid1, uuid.uuid4, dict, list, timezone.now, timezone.localdate, date.today, datetime.now)
_SAMPLES = 4
_PLAIN = (str, bytes, int, float, Decimal, date, dict, list)  # other objects may not spell out all that they hold


def traits_of(table: Table, changes: Sequence[RowChange]) -> Traits:
    model = model_of(table)
    fields = fields_by_column(model)
    samples = {name: _samples(field) for name, field in fields.items() if field.has_default()}
    clocks = {
        name: _seconds_from_now(values[0]) for name, values in samples.items() if values and isinstance(values[0], date)
    }
    texts = {name: {_text(value) for value in values} for name, values in samples.items() if name not in clocks}
    generic = generic_keys(table)
    steplen = getattr(model, "steplen", None)  # django-treebeard's materialised path
    return Traits(
        noun=str(model._meta.verbose_name) if model else "",
        automatic=[name for name, field in fields.items() if is_automatic(field)],
        computed=[name for name in samples if callable(fields[name].default)],
        random={name: _fixed_length(values) for name, values in texts.items() if len(values) > 1},
        clocks={name: ahead for name, ahead in clocks.items() if callable(fields[name].default)},
        defaults={name: text for name, values in texts.items() if len(values) == 1 for text in values if text},
        choices=[name for name, field in fields.items() if field.choices is not None],
        locked=[name for name, field in fields.items() if not field.editable],
        users=_users(table),
        cascades=[n for n, f in fields.items() if getattr(f.remote_field, "on_delete", None) is CASCADE],
        files=[name for name, field in fields.items() if isinstance(field, FileField)],
        secret=sorted(secret_columns(table) | random_keys(table, (change.after for change in changes))),
        placeholders=placeholders(table, changes),
        generic=generic,
        content_types=_content_types(set(generic.values()), changes),
        plain=_plain_values(table, changes),
        paths={"path": steplen} if isinstance(steplen, int) and "path" in fields else {},
    )


def _plain_values(table: Table, changes: Sequence[RowChange]) -> dict[str, dict[str, str]]:
    found: dict[str, dict[str, str]] = {}
    for name, field in fields_by_column(model_of(table)).items():
        if getattr(type(field), "from_db_value", JSONField.from_db_value) is JSONField.from_db_value:
            continue
        for text in {side.get(name) for change in changes for side in (change.before, change.after, change.context)}:
            if text and (value := as_host_reads(table, name, text)) not in (None, text) and isinstance(value, _PLAIN):
                spelt = json.dumps(value, sort_keys=True, default=str)
                mark = salted_hmac("cowscore.plain", spelt, algorithm="sha1")  # stored, so it can never change
                found.setdefault(name, {})[digest(text)] = mark.hexdigest()[:24]
    return found


def _samples(field: "Field[Any, Any]") -> list[Any]:
    """Call a default a few times, to see whether it is random. The host's own are called only inside a session."""
    if not callable(field.default):
        return [field.default]
    if field.default in _HARMLESS:
        return [field.default() for _ in range(_SAMPLES)]
    if current() is None:
        return []
    try:
        with transaction.atomic():
            values = [field.get_default() for _ in range(_SAMPLES)]
            transaction.set_rollback(True)
    except Exception:
        logger.debug("The default of %s could not be called.", field, exc_info=True)
        return []
    return values


def _seconds_from_now(value: date) -> float:
    if isinstance(value, datetime):
        return round(value.timestamp() - timezone.now().timestamp())
    return (value - date.today()) / timedelta(seconds=1)


def _text(value: Any) -> str:
    """Approximate PostgreSQL's text form, well enough to recognise a constant default and to tell samples apart."""
    if isinstance(value, bool):
        return "t" if value else "f"
    if isinstance(value, float):
        return f"{value:.15g}"
    if isinstance(value, str | int | Decimal | uuid.UUID):
        return str(getattr(value, "value", value))
    return (
        ""
        if value is None or isinstance(value, time | Model) or not isinstance(value, dict | list | bytes)
        else str(value)
    )


def _fixed_length(texts: set[str]) -> int:
    """A number's length varies. A token can look like one by chance, so one sample that does not is enough."""
    lengths = {len(text) for text in texts}
    alike = len(lengths) == 1 and any(text[:1].isalnum() and not text.replace(".", "").isdigit() for text in texts)
    return lengths.pop() if alike else 0


def _users(table: Table) -> list[str]:
    try:
        users = table_name(apps.get_model(settings.AUTH_USER_MODEL))
    except LookupError:
        return []
    own = list(table.key) if table.name == users else []
    return own + [column.name for column in table.columns if column.references and column.references[0] == users]


def _content_types(columns: set[str], changes: Sequence[RowChange]) -> dict[str, list[str]]:
    sides = (values for change in changes for values in (change.before, change.after, change.context))
    ids = {text for values in sides for name in columns if (text := values.get(name))}
    return {text: list(target) for text in ids if (target := content_type_target(text))}
