"""Mask one operation's secrets, wherever they turn up in it."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from cowscore_django.redaction import shapes
from cowscore_django.redaction.names import is_secret_value
from cowscore_django.redaction.shapes import MASK

_ASSIGNMENT = re.compile(r"""(?<![\w-])([\w-]{3,60})(["']?\s{0,3}[:=]\s{0,3})("[^"]*"?|'[^']*'?|[^\s&,;"']+)""")
_SHORTEST_SECRET = 8  # shorter values turn up by chance in innocent text
_LONG_WORD = re.compile(rf"[^\s;=]{{{2 * _SHORTEST_SECRET},}}")
_DEEPEST = 40
_PLAIN = frozenset({str, int, float, bool, type(None)})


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
            if isinstance(value.get("query"), str):
                self.value(self._without_secret_variables(value)["query"])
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

    def value(self, text: str) -> str:
        """As `text`, and secrets with a known shape are masked and remembered too."""
        return self.text(shapes.mask(text, lambda secret: self.learn([secret])))

    def prose(self, text: str) -> str:
        """As `value`, for unparsed input such as broken JSON or an e-mail: `name: value` and links are masked too."""

        def assignment(match: re.Match[str]) -> str:
            return match[1] + match[2] + MASK if is_secret_value(match[1], match[3].strip("\"'")) else match[0]

        return self.text(shapes.mask_links(_ASSIGNMENT.sub(assignment, self.value(text))))

    def data(self, value: Any, depth: int = 0) -> Any:
        """A masked copy of nested dicts and lists, which a JSON column can store."""
        if depth > _DEEPEST:
            return "…"
        if type(value) is str:
            return self.value(value)
        if value is None or isinstance(value, int) or (isinstance(value, float) and value - value == 0):
            return value
        if isinstance(value, Mapping):
            value = self._without_secret_variables(value)
            secret = self._secret_names(value)
            return {
                self.text(str(name)): MASK if name in secret else self.data(item, depth + 1)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            return [self.data(item, depth + 1) for item in value]
        return self.value(str(value))

    def _without_secret_variables(self, body: Mapping[Any, Any]) -> Mapping[Any, Any]:
        """For a GraphQL request."""
        query, variables = body.get("query"), body.get("variables")
        if not (isinstance(query, str) and isinstance(variables, Mapping)):
            return body
        secret = shapes.secret_variables(query) & variables.keys()
        self.learn(variables[name] for name in secret)
        return {**body, "variables": {**variables, **dict.fromkeys(secret, MASK)}}

    def _secret_names(self, values: Mapping[Any, Any]) -> set[Any]:
        """The keys whose values must be masked. It also remembers those values."""
        secret = {name for name, item in values.items() if is_secret_value(str(name), item) and _may_be_secret(item)}
        if secret:
            self.learn(values[name] for name in secret)
        return secret


def _may_be_secret(value: object) -> bool:
    return value is not None and value != "" and not isinstance(value, bool)
