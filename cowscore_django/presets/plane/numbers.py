"""Plane numbers an issue max + 1 under an advisory lock, and no constraint backs that up."""

from typing import Any

from django.db import connection
from django.utils.module_loading import import_string


def lock_projects(promotion: Any) -> None:
    """Take Plane's own lock until the commit, so that nobody takes a promoted number after UNIQUE was checked."""
    lock_key = import_string("plane.utils.uuid.convert_uuid_to_integer")
    created = (change for change in promotion.changes if change.model == "db.Issue" and change.action == "insert")
    with connection.cursor() as cursor:
        for key in sorted({lock_key(change.after["project_id"]) for change in created}):
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [key])
