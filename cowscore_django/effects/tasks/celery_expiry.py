"""A held task's `expires` runs from its release, or a worker would drop whatever was approved late."""

from datetime import datetime, timedelta, timezone
from typing import Any


def renew(message: dict[str, Any]) -> None:
    """Celery gives the worker a time, `expires`, and the broker the seconds that were left until then."""
    from kombu import serialization as formats

    properties = message["properties"]
    if not (seconds := properties.get("expiration")):
        return
    expires = (datetime.now(timezone.utc) + timedelta(seconds=float(seconds))).isoformat()
    if "task" in (properties.get("headers") or {}):
        properties["headers"]["expires"] = expires
    else:  # task_protocol = 1 has it in the body
        kind = properties["content_type"]
        body = formats.loads(message["data"], kind, properties["content_encoding"], accept=[kind])
        serializer = formats.registry.type_to_name[kind]  # type: ignore[attr-defined]
        message["data"] = formats.dumps(body | {"expires": expires}, serializer)[2]
