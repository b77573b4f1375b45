"""
django-cacheops keeps query results in Redis. A session must not read them, or it would miss its own changes; nor write
them, or production would see those changes. Its invalidations wait for promotion.
"""

import pickle
from importlib import import_module
from typing import Any

from django.apps import apps

from cowscore_django.context import current
from cowscore_django.effects.adapter import Adapter
from cowscore_django.effects.record import PICKLE


class _Invalidations(dict[str, list[Any]]):
    """For each model's label, the rows that this operation has invalidated. None stands for all."""


class CacheopsAdapter(Adapter):
    kind = "cache"
    name = "cacheops"

    def install(self) -> None:
        self.on_import("cacheops.invalidation", self._patch)

    def _patch(self, module: Any) -> None:
        # cacheops bypasses its cache in a transaction that has written, and a session is one.
        transaction = import_module("cacheops.transaction")
        for owner in (transaction.TransactionState, transaction.TransactionStates):
            self.divert(owner, "is_dirty", lambda *args, **kwargs: True)
        self.divert(module, "load_script", lambda load, name: lambda keys, args: None)
        module.cache_invalidated.connect(_note)

    def after_view(self) -> None:
        for label, rows in self._operation().state(_Invalidations).items():
            self.hold(f"invalidate cached queries of {label}", pickle.dumps((label, rows), PICKLE), cache="cacheops")

    def release(self, payload: bytes) -> None:
        invalidation = import_module("cacheops.invalidation")
        label, rows = pickle.loads(payload)
        model = apps.get_model(label)
        if None in rows:
            invalidation.invalidate_model(model)
        for row in filter(None, rows):
            invalidation.invalidate_dict(model, row)


def _note(sender: Any, obj_dict: dict[str, Any] | None, **kwargs: Any) -> None:
    if (active := current()) and sender:
        plain = str | int | float | None  # cacheops itself turns the rest into text
        row = obj_dict and {name: value if isinstance(value, plain) else str(value) for name, value in obj_dict.items()}
        active.state(_Invalidations).setdefault(sender._meta.label, []).append(row)
