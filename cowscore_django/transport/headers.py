"""cowscore's own HTTP headers, and the checks on headers that a user gives with --header."""

import os
import re

from cowscore_django.errors import BadRequest
from cowscore_django.protocols.rest import HEADER_NAME

SESSION_HEADER = "X-Agent-Session-Id"
ERROR_HEADER = "X-Cowscore-Error"
MASK_HEADER = "X-Cowscore-Mask"  # lists the headers whose values the journal must not store
LABEL_HEADER = "X-Operation-Id"

_RESERVED = {SESSION_HEADER.lower(), "content-length", "transfer-encoding", "connection"}
# $NAME or ${NAME} as a whole word, or as a cookie's value. The "$word" in "pa$word" is left alone.
_VARIABLE = re.compile(r"(?<![^\s=])\$(?:([A-Za-z_]\w*)|\{([A-Za-z_]\w*)\})(?![^\s;])")


def split_header(header: str) -> tuple[str, str]:
    """Split "Name: value". An error never quotes the text, because it may be a bare credential."""
    name, colon, value = header.partition(":")
    name = name.strip()
    check_name(name if colon else "")
    return name, value.strip()


def check_name(name: str) -> None:
    if not HEADER_NAME.fullmatch(name):
        raise BadRequest("A header must look like 'Name: value'.")
    if name.lower().replace("_", "-") in _RESERVED:
        raise BadRequest(f"The header {name} is set by the runner, and cannot be given.")


def check_value(name: str, value: str) -> None:
    if not re.fullmatch(r"[\t\x20-\x7e\xa0-\xff]*", value):
        raise BadRequest(f"The header {name} holds a line break, or another character that HTTP cannot carry.")


def expand_variables(name: str, template: str) -> tuple[str, list[str]]:
    """Return the header's value with each $NAME read from the environment, and the values that were read."""
    values = []

    def read(match: re.Match[str]) -> str:
        variable = match[1] or match[2]
        if not (value := os.environ.get(variable, "").strip()):
            raise BadRequest(f"The header {name} reads ${variable}, which is not set in the environment.")
        values.append(value)
        return value

    return _VARIABLE.sub(read, template), values
