"""
Load the host's OpenAPI schema for the model agent. It is fetched once for a run, in the probe's session, so that these
requests are not scored as part of a trial.
"""

import json
import re
from pathlib import Path
from typing import Any

import yaml

from cowscore_django.errors import BadRequest
from cowscore_django.transport.probe import Probe
from cowscore_django.transport.target import Target

SCHEMA_BYTES = 20 * 1024 * 1024
_USUAL_PATHS = (
    "/api/schema/",
    "/api/openapi.json",
    "/openapi.json",
    "/schema/",
    "/swagger.json",
    "/swagger/?format=openapi",
)


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """OpenAPI is YAML 1.2, in which NO, on, = and 2025-03-14 are text."""

    yaml_implicit_resolvers: dict[Any, Any] = {}


for _tag, _pattern in {
    "null": "null|Null|NULL|~|",
    "bool": "true|True|TRUE|false|False|FALSE",
    "int": "-?(0|[1-9][0-9]*)",
    "float": r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]+)?",
    "merge": "<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None)


def find_schema(given: str, target: Target, probe: Probe) -> dict[str, Any]:
    """`given` is a file, a path on the host, or empty to try the usual paths."""
    path = given.removeprefix(target.url)
    if given and Path(given).is_file():
        try:
            with open(given, "rb") as file:
                return _parse(file.read(SCHEMA_BYTES + 1))
        except (OSError, ValueError) as error:
            raise BadRequest(f"{given} cannot be used as the schema: {error}.") from error
    if given and not (path.startswith("/") and path.isascii() and path.isprintable() and " " not in path):
        raise BadRequest(f"--schema must be a file, or a path on the host such as /api/schema/. {given} is neither.")
    problems = []
    for candidate in [path] if given else _USUAL_PATHS:
        response = probe.send("GET", target.path + candidate)
        try:
            if response.status_code == 200:
                return _parse(response.content)
            problems.append(f"{candidate} ({response.status_code})")
        except ValueError as error:
            problems.append(f"{candidate} ({error})")
    raise BadRequest(f"No OpenAPI schema at {', '.join(problems)}. Give its path, or a file, with --schema.")


def _parse(data: bytes) -> dict[str, Any]:
    if len(data) > SCHEMA_BYTES:
        raise ValueError(f"it is over {SCHEMA_BYTES >> 20} MB")
    try:
        schema = json.loads(data)
    except ValueError:
        try:
            schema = yaml.load(data, _Loader)
        except yaml.YAMLError:
            raise ValueError("it is neither JSON nor YAML") from None
    if not isinstance(schema, dict) or not isinstance(schema.get("paths"), dict) or not schema["paths"]:
        raise ValueError("it has no `paths`")
    return schema
