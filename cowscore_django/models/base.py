from typing import TypeVar

from django.db import DEFAULT_DB_ALIAS, models

_M = TypeVar("_M", bound=models.Model)


class PrimaryManager(models.Manager[_M]):
    """Reads from the primary whatever the host's routers say: a replica may not have the latest operation yet."""

    def get_queryset(self) -> models.QuerySet[_M]:
        return super().get_queryset().using(self._db or DEFAULT_DB_ALIAS)
