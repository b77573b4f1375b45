"""What a Redis command does, and to which keys. The real server is asked, so new commands need no entry here."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

from cowscore_django.effects.redis.servers import Options, reader

Command = list[bytes]
Role = Literal["harmless", "read", "write", "publish", "script", "refused"]

_HARMLESS = {
    *("ping", "echo", "info", "time", "role", "lastsave", "wait", "hello", "auth", "unwatch", "randomkey"),
    *("command", "pubsub", "config get", "module list", "slowlog get", "slowlog len", "script exists", "script load"),
    *("memory usage", "memory stats", "acl whoami", "function list"),
    *(f"client {verb}" for verb in ("getname", "id", "info", "list", "setinfo", "setname")),
}
_SCRIPTS = ("eval", "evalsha", "eval_ro", "evalsha_ro")
# These reach other databases or keys that they do not name, or work on an encoding that fakeredis does not share.
_NOT_IMITATED = ("move", "migrate", "restore", "sort", "geo", "xgroup", "xreadgroup", "xack", "xclaim", "xautoclaim")
BLOCKING = {"blpop": -1, "brpop": -1, "brpoplpush": -1, "blmove": -1, "bzpopmin": -1, "bzpopmax": -1}
BLOCKING |= {"blmpop": 1, "bzmpop": 1}  # where each has its time-out


@dataclass(frozen=True)
class Meaning:
    name: str
    role: Role
    keys: list[bytes]


def meaning(server: Options, command: Command) -> Meaning:
    """Call this outside the session."""
    name, *rest = (word[:40].decode(errors="replace").lower() for word in command[:2])
    both = " ".join([name, *rest])
    if name in _HARMLESS or both in _HARMLESS:
        return Meaning(name, "harmless", [])
    if name in ("publish", "spublish"):
        return Meaning(name, "publish", [])
    if name in _SCRIPTS:
        return Meaning(name, "script", command[3 : 3 + int(command[2])])
    info = _info(server, name)
    if info is None:
        return Meaning(name, "harmless", [])  # the server will say that it has no such command
    if not info[2] and rest:  # a container, such as XINFO
        info = _info(server, f"{name}|{rest[0]}") or info
    flags, (first, last, step) = info[2], info[3:6]
    if b"movablekeys" in flags:
        keys = reader(server).execute_command("COMMAND", "GETKEYS", *command)
    else:
        keys = command[first : last + 1 or None : step] if first else []
    if b"readonly" in flags or (name == "sort" and b"STORE" not in map(bytes.upper, command)):
        return Meaning(name, "read", keys)
    imitated = b"write" in flags and keys and b"module" not in flags and not name.startswith(_NOT_IMITATED)
    to_another_database = name == "copy" and b"DB" in map(bytes.upper, command[3:])
    return Meaning(name, "write" if imitated and not to_another_database else "refused", keys)


@lru_cache(maxsize=1024)
def _info(server: Options, name: str) -> Any:
    return reader(server).execute_command("COMMAND", "INFO", name)[0]
