"""Which names are those of secrets."""

import re
from functools import lru_cache

from cowscore_django.conf import config
from cowscore_django.rows.selectors import Selectors

_SECRET_NAME = re.compile(
    r"passw(or)?d|passphrase|secret|credential|authorization|cookie|csrf|apikey|sessionid|session_data"
    r"|token(?![a-z])|(?<![a-z])(tokens|pwd|otp|totp|jwt|signature|cv[cv]2?|ssn|dsn)(?![a-z])"
    r"|(card|cc)[_ -]?(number|num|no)(?![a-z])|credit[_ -]?card$|social[_ -]?security"
    r"|(security|recovery|backup|verification|mfa|2fa|auth|reset)[_ -]?codes?(?![a-z])"
)
_KEY = re.compile(r"(?<![a-z])keys?(?![a-z])")
# A project's key is "WEB", and a setting's is "dark_mode". `stripe_key` is a secret, like any that is not listed here.
_PLAIN_KEY = re.compile(
    r"((project|issue|item|parent|group|team|object|field|setting|config|meta|option|feature|flag|metric|event|template"
    r"|translation|sort|order|cache|lookup|natural|primary|foreign|partition|routing|idempotency)[_-])?keys?"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_RUN = re.compile(r"[0-9]+|[A-Z]?[a-z]+|[A-Z]+")


def sounds_secret(name: str) -> bool:
    words = _HUMP.sub("_", name).lower()
    return bool(_SECRET_NAME.search(words) or _KEY.search(words))


def is_plain_key(name: str) -> bool:
    """Whether the name is a `key` that is usually harmless. Its value then decides."""
    return bool(_PLAIN_KEY.fullmatch(_HUMP.sub("_", name).lower()))


def is_secret_name(name: str) -> bool:
    """For a header, a body's field or an argument: it sounds like a secret, or REDACT names a field so."""
    return _verdict(name, config().redact) is not False


def is_secret_value(name: str, value: object) -> bool:
    """As `is_secret_name`, but a plain `key` is a secret only if it looks like one."""
    verdict = _verdict(name, config().redact)
    if verdict is not None:
        return verdict
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, str) and looks_like_a_key(item) for item in items)


@lru_cache(maxsize=4096)
def _verdict(name: str, selectors: Selectors) -> bool | None:
    if any(text.rpartition(".")[2].lower() == name.lower() for text in selectors.texts):
        return True
    return None if is_plain_key(name) else sounds_secret(name)


def looks_like_a_key(text: str) -> bool:
    return " " not in text and (looks_random(text, 8) or (len(text) >= 20 and text.isalnum()))


def looks_random(text: str, shortest: int) -> bool:
    """Words, dates and counters keep to digits or to letters for longer than random text does."""
    return len(text) >= shortest and any(
        (len(runs := _RUN.findall(part)) >= 4 and len(runs) * 5 > len(part) and not part.isalpha())
        or len(runs) * 3 > len(part) >= 16
        for part in re.split(r"[^A-Za-z0-9]", text)
    )
