"""Run a Lua script on the session's copies, even one that touches keys which it does not declare."""

import re
from collections.abc import Callable
from contextlib import suppress
from hashlib import sha1
from typing import Any

from cowscore_django.effects.redis import values
from cowscore_django.effects.redis.commands import Command, Meaning, meaning
from cowscore_django.effects.redis.copies import Copies
from cowscore_django.errors import Unsupported

_MOST_ROUNDS = 20
_MOST_SOURCES = 1000
_LOG = b"cowscore:calls"
# Goes before the script, on its first line so that errors keep their line numbers. It logs each call's words.
_LOGGING = (
    b"local redis = (function(real) local function logged(call) return function(...) "
    b"real.call('RPUSH', '%s', select('#', ...), ...) return call(...) end end "
    b"return setmetatable({call = logged(real.call), pcall = logged(real.pcall)}, {__index = real}) end)(redis) "
) % _LOG
_sources: dict[bytes, bytes] = {}


def remember(source: bytes) -> None:
    """Redis cannot give a script back for its hash, so note each that a session loads."""
    if len(_sources) >= _MOST_SOURCES:
        _sources.clear()
    _sources[sha1(source).hexdigest().encode()] = source


def with_source(command: Command) -> Command:
    """As EVAL. An unknown hash gets Redis's own error, which has clients load the script and try again."""
    from redis.exceptions import NoScriptError

    source = _sources.get(command[1].lower()) if b"SHA" in command[0].upper() else command[1]
    if source is None:
        raise NoScriptError("No matching script. Please use EVAL.")
    return [b"EVAL", source, *command[2:]]


def run(copies: Copies, command: Command, keys: list[bytes], send: Callable[[Command], Any]) -> tuple[Any, bool]:
    """
    Returns the reply or the error, and whether the script wrote or published.

    If it touched a key that had not been copied, what it did is undone, and it runs again with that key in place.
    """
    from redis.exceptions import ResponseError

    logged = [b"EVAL", _LOGGING + re.sub(rb"^#!.*", b"", command[1]), *command[2:]]
    before: dict[bytes, values.Value] = {}
    missing = {*keys, *copies.writes}  # an undo must not lose what this operation has written elsewhere
    for _ in range(_MOST_ROUNDS):
        copies.load(missing)
        before |= {key: copies.value(key) for key in missing}
        try:
            reply = send(logged)
        except ResponseError as error:
            reply = error
        calls = _calls(copies)
        missing = {key for call in calls for key in call.keys} - before.keys()
        refused = [call.name for call in calls if call.role == "refused" or (call.role == "read" and not call.keys)]
        if not (missing or refused):
            written = {key for call in calls if call.role == "write" for key in call.keys}
            copies.wrote(key for key in written if _differs(copies.value(key), before[key]))
            return reply, any(call.role in ("write", "publish") for call in calls)
        for key, value in before.items():
            values.write(copies.raw, key, value)
        if refused:
            raise Unsupported(f"A Redis script calls {refused[0].upper()}, which a session cannot imitate.")
    raise Unsupported("A Redis script follows too long a chain of keys that it does not declare.")


def _differs(now: values.Value, before: values.Value) -> bool:
    """An expiry time is worked out from the time left, so it wavers by a few milliseconds."""
    return now.items != before.items or abs((now.expires or 0) - (before.expires or 0)) > 50


def _calls(copies: Copies) -> list[Meaning]:
    from redis.exceptions import ResponseError

    words = iter(copies.raw.execute_command("LRANGE", _LOG, 0, -1))
    copies.raw.execute_command("DEL", _LOG)
    calls = []
    for count in words:
        with suppress(ResponseError):  # wrong arguments, so it did nothing
            calls.append(meaning(copies.server, [next(words) for _ in range(int(float(count)))]))
    return calls
