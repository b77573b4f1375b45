"""Secrets that can be told by their shape, in any language and under any name."""

import re
from collections.abc import Callable

from cowscore_django.protocols.identifiers import UUID
from cowscore_django.redaction.names import is_secret_name, is_secret_value, looks_random

MASK = "********"

# The group `secret` is what gets masked. Each pattern starts at the beginning of a word, so that none is quadratic.
# It is tried only on a text that has the characters before it.
_SHAPES = [
    (sign, re.compile(pattern, re.DOTALL))
    for sign, pattern in (
        ("://", r"://[^\s/:@]{0,200}:(?P<secret>[^\s/]{1,500})@"),  # the password in a URL
        ("-", r"(?<![0-9a-z])(?P<secret>[0-9a-z]{5,7}-[0-9a-f]{32})(?![0-9a-z-])"),  # Django's password reset
        (":", r"(?<![\w.-])(?P<secret>[\w.-]{2,2000}:[0-9A-Za-z]{6}:[\w-]{43})(?![\w-])"),  # django.core.signing
        ("eyJ", r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}\.[\w-]{2,}\.[\w-]{8,})"),  # a JSON web token
        ("-----", r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?P<secret>[^-]+)"),
        ("_", r"(?<![\w-])(?P<secret>([sr]k_(live|test)|whsec|gh[pousr])_[\w-]{20,})"),  # API keys
        ("-", r"(?<![\w-])(?P<secret>(xox[abprs]|sk)-[\w-]{20,})"),
    )
]
_CARD = re.compile(
    r"(?<![\w.-])(4\d|5[1-5]|3[47]|6[05]|2[2-7])\d\d([ -]?)(\d{4}\2\d{4}\2\d{4}|\d{6}\2\d{5})(?![\w-]|\.\d)"
)
_PARAMETER = re.compile(r"(?<=[?&#;])([\w.\[\]-]{1,60})=([^\s&#\"'<>]+)")
# `password: "…"`, as in GraphQL or in JSON that is held in a string.
_QUOTED = re.compile(r'''(?<![\w-])([\w-]{3,60})("?\s{0,3}:\s{0,3})"(""(?:.*?)""|(?:[^"\\]|\\.)*)"''', re.DOTALL)
_VARIABLE = re.compile(r"(?<![\w$])(\w{3,60})\s{0,3}:\s{0,3}\$(\w+)")
_URL = re.compile(r"(?<![a-z])(https?://[^\s/]{1,300}/)([^\s\"'<>]+)")
_PART = re.compile(r"[\w-]+")
_MAY_HOLD_ONE = re.compile(r"[:=_-]|\d{4}|eyJ")
# Keys and times are most of what passes that test, and none has one of the shapes.
_HOLDS_NONE = re.compile(rf"{UUID.pattern}|\d{{4}}-\d\d-\d\d([T ]\d\d:\d\d:\d\d(\.\d{{1,6}})?(Z|\+00(:00)?)?)?")


def mask(text: str, found: Callable[[str], object] = len) -> str:
    """`found` is called with each secret."""
    if len(text) < 8 or not _MAY_HOLD_ONE.search(text) or _HOLDS_NONE.fullmatch(text):
        return text

    def hide(match: re.Match[str], group: int | str, secret: bool = True) -> str:
        if not (secret and match[group]):
            return match[0]
        found(match[group])
        start, end = (place - match.start() for place in match.span(group))
        return match[0][:start] + MASK + match[0][end:]

    for sign, shape in _SHAPES:
        if sign in text:
            text = shape.sub(lambda match: hide(match, "secret"), text)
    text = _CARD.sub(lambda match: hide(match, 0, _passes_luhn(match[0])), text)
    if "=" in text:
        text = _PARAMETER.sub(lambda match: hide(match, 2, is_secret_value(match[1], match[2])), text)
    return _QUOTED.sub(lambda match: hide(match, 3, is_secret_value(match[1], match[3])), text) if '"' in text else text


def mask_links(text: str) -> str:
    """Whoever has the link in an invitation, or a webhook's address, can use it. So its random parts are secrets."""

    def part(match: re.Match[str]) -> str:
        return MASK if looks_random(match[0], 20) and not UUID.fullmatch(match[0]) else match[0]

    return _URL.sub(lambda url: url[1] + _PART.sub(part, url[2]), text) if "://" in text else text


def secret_variables(query: str) -> set[str]:
    """The variables that a GraphQL query gives to an argument with a secret's name, as in `password: $p`."""
    return {variable for name, variable in _VARIABLE.findall(query) if is_secret_name(name)}


def _passes_luhn(number: str) -> bool:
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
