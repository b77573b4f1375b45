"""Get JSON out of bodies that are not quite JSON: an event stream, a text that was cut short, a form's field."""

import json
import re
from contextlib import suppress
from typing import Any

_EVENT_END = re.compile(r"\r?\n\r?\n")
_DATA = re.compile(r"^data: ?(.*)", re.MULTILINE)
_BARE_MASK = re.compile(r'(?<=":)\s*\*{8}')


def decoded(value: Any) -> Any:
    """The JSON in a text, or else the value as it is."""
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            return json.loads(value)
    return value


def events(stream: str) -> list[Any]:
    """The JSON objects in a text/event-stream."""
    found = (decoded("\n".join(_DATA.findall(event))) for event in _EVENT_END.split(stream))
    return [each for data in found for each in objects(data)]


def objects(body: Any) -> list[dict[str, Any]]:
    """The object that a body is, or those of a batch."""
    return [each for each in (body if isinstance(body, list) else [body]) if isinstance(each, dict)]


def salvaged(body: Any) -> Any:
    """The journal keeps the start of a large body, as text. This gives the JSON that is whole in that start."""
    if not (isinstance(body, str) and body.endswith("…") and body.lstrip().startswith(("{", "["))):
        return body
    from pydantic_core import from_json

    try:
        return from_json(_BARE_MASK.sub('"********"', body[:-1]), allow_partial=True)
    except (ValueError, TypeError):
        return body
