"""Find secrets in text and JSON, by name and by value, and mask them. For rows, see `host.secrets`."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from cowscore_django.conf import config
from cowscore_django.rows.selectors import Selectors

MASK = "********"

_SECRET_NAME = re.compile(
    r"passw(or)?d|passphrase|secret|credential|authorization|cookie|csrf|apikey|sessionid|session_data"
    r"|token(?![a-z])|(?<![a-z])(tokens|keys?|pwd|otp|jwt|signature)(?![a-z])"
)
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]{3,60})(["']?\s{0,3}[:=]\s{0,3})("[^"]*"?|'[^']*'?|[^\s&,;"']+)""")
_SHORTEST_SECRET = 8  # shorter values turn up by chance in innocent text
_LONG_WORD = re.compile(rf"[^\s;=]{{{2 * _SHORTEST_SECRET},}}")
_DEEPEST = 40
_PLAIN = frozenset({str, int, float, bool, type(None)})


def sounds_secret(name: str) -> bool:
    return bool(_SECRET_NAME.search(_HUMP.sub("_", name).lower()))


def is_secret_name(name: str) -> bool:
    """For a header, a body's field or an argument: it sounds like a secret, or REDACT names a field so."""
    return _is_secret_name(name, config().redact)


@lru_cache(maxsize=4096)
def _is_secret_name(name: str, selectors: Selectors) -> bool:
    return sounds_secret(name) or any(text.rpartition(".")[2].lower() == name.lower() for text in selectors.texts)


class Masker:
    """Masks values that have a secret's name. It remembers them, and masks them again wherever they appear."""

    def __init__(self) -> None:
        self._known: set[str] = set()

    def learn(self, values: Iterable[object]) -> None:
        for value in values:
            if isinstance(value, list | tuple):
                self.learn(value)
            elif isinstance(value, str) and len(value) >= _SHORTEST_SECRET and value not in self._known:
                # "Token abc" and "sessionid=abc; csrftoken=def" hold their secrets as words.
                self._known.update([value], _LONG_WORD.findall(value))

    def learn_named(self, value: Any, depth: int = 0) -> None:
        """Remember the secrets in nested dicts and lists, as `data` does, but without building a masked copy."""
        if depth > _DEEPEST:
            return
        if isinstance(value, Mapping):
            secret = self._secret_names(value)
            value = [item for name, item in value.items() if name not in secret] if secret else value.values()
        elif not isinstance(value, list | tuple):
            return
        for item in value:
            if type(item) not in _PLAIN:
                self.learn_named(item, depth + 1)

    def text(self, text: str) -> str:
        """The text without known secrets, and fit for PostgreSQL, which stores neither NUL nor lone surrogates."""
        if len(text) >= _SHORTEST_SECRET and (found := [secret for secret in self._known if secret in text]):
            for secret in sorted(found, key=len, reverse=True):
                text = text.replace(secret, MASK)
        text = text.replace("\0", "\ufffd")
        return text if text.isascii() else text.encode(errors="replace").decode()

    def prose(self, text: str) -> str:
        """As `text`, for unparsed input such as broken JSON: `name: value` and `name=value` are masked too."""
        return self.text(_ASSIGNMENT.sub(lambda m: m[1] + m[2] + MASK if is_secret_name(m[1]) else m[0], text))

    def data(self, value: Any, depth: int = 0) -> Any:
        """A masked copy of nested dicts and lists, which a JSON column can store."""
        if depth > _DEEPEST:
            return "…"
        if type(value) is str:
            return self.text(value)
        if value is None or isinstance(value, int) or (isinstance(value, float) and value - value == 0):
            return value
        if isinstance(value, Mapping):
            secret = self._secret_names(value)
            return {
                self.text(str(name)): MASK if name in secret else self.data(item, depth + 1)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.data(item, depth + 1) for item in value]
        return self.text(str(value))

    def _secret_names(self, values: Mapping[Any, Any]) -> set[Any]:
        """The keys whose values must be masked. It also remembers those values."""
        selectors = config().redact
        secret = {name for name in values if _is_secret_name(str(name), selectors) and _may_be_secret(values[name])}
        if secret:
            self.learn(values[name] for name in secret)
        return secret


def _may_be_secret(value: object) -> bool:
    return value is not None and value != "" and not isinstance(value, bool)
