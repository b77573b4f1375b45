"""Read the JSON body of a request to the control API."""

import json
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest

from cowscore_django.errors import BadRequest, OverLimit

Kind = tuple[str, Any]  # what to call it, and a test of a value

TEXT: Kind = "a string", lambda value: isinstance(value, str)
TEXTS: Kind = "a list of strings", lambda value: isinstance(value, list) and all(map(TEXT[1], value))
HEADERS: Kind = "an object of strings", lambda value: isinstance(value, dict) and all(map(TEXT[1], value.values()))
FLAG: Kind = "true or false", lambda value: isinstance(value, bool)
LIST: Kind = "a list", lambda value: isinstance(value, list)
OBJECT: Kind = "an object", lambda value: isinstance(value, dict)
SEED: Kind = "a string or a whole number", lambda value: type(value) in (str, int)


def between(low: float, high: float, *types: type) -> Kind:
    return f"a number from {low:g} to {high:g}", lambda value: type(value) in types and low <= value <= high


def read(request: HttpRequest, *required: str, **kinds: Kind) -> dict[str, Any]:
    """Null fields are left out."""
    try:
        body = json.loads(request.body.strip() or "{}")
    except RequestDataTooBig as error:
        raise OverLimit("The body is larger than DATA_UPLOAD_MAX_MEMORY_SIZE.") from error
    except (ValueError, RecursionError) as error:
        raise BadRequest("The body is not valid JSON.") from error
    if not isinstance(body, dict):
        raise BadRequest("The body must be a JSON object.")
    for name, value in body.items():
        if name not in kinds:
            raise BadRequest(f"The body has the unknown field {name[:50]!r}. It takes: {', '.join(kinds)}.")
        if value is not None and not kinds[name][1](value):
            raise BadRequest(f"The field {name!r} must be {kinds[name][0]}.")
    if missing := [name for name in required if body.get(name) is None]:
        raise BadRequest(f"The body needs the field {missing[0]!r}.")
    return {name: value for name, value in body.items() if value is not None}
