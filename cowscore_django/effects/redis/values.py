"""Copy one key out of a Redis and into another, with clients that return raw replies."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

from cowscore_django.errors import Unsupported

LARGEST = 32 * 2**20
_CHUNK = 1000  # Redis serves one command at a time, so production must not wait behind a long one


@dataclass(frozen=True)
class Value:
    kind: bytes  # b"none" for a key that does not exist
    items: list[list[bytes]]
    expires: int | None = None  # in milliseconds since 1970


def read(client: Any, key: bytes, now: int) -> Value:
    call, items, size = client.execute_command, [], 0
    kind, left = call("TYPE", key), call("PTTL", key)
    for item in _items(call, key, kind):
        items.append(item)
        size += sum(map(len, item)) + 50
        if size > LARGEST:
            raise Unsupported(f"A session cannot write to a Redis key that holds more than {LARGEST // 2**20} MB.")
    return Value(kind, items, now + left if left >= 0 else None)


def _items(call: Any, key: bytes, kind: bytes) -> Iterator[list[bytes]]:
    if kind == b"string":
        if (text := call("GET", key)) is not None:
            yield [text]
    elif kind == b"list":
        for start in range(0, call("LLEN", key), _CHUNK):
            yield from ([item] for item in call("LRANGE", key, start, start + _CHUNK - 1))
    elif kind == b"set":
        yield from ([member] for member in _scan(call, "SSCAN", key))
    elif kind == b"hash":
        words = _scan(call, "HSCAN", key)
        yield from map(list, zip(words, words, strict=True))
    elif kind == b"zset":
        for start in range(0, call("ZCARD", key), _CHUNK):
            words = iter(call("ZRANGE", key, start, start + _CHUNK - 1, "WITHSCORES"))
            yield from ([str(float(score)).encode(), member] for member, score in zip(words, words, strict=True))
    elif kind == b"stream":
        after = b"-"
        while entries := call("XRANGE", key, after, "+", "COUNT", _CHUNK):
            yield from ([entry, *fields] for entry, fields in entries)
            after = b"(" + entries[-1][0]
    elif kind != b"none":
        raise Unsupported(f"A session cannot write to a Redis key of the type {kind.decode()}.")


def _scan(call: Any, command: str, key: bytes) -> Iterator[bytes]:
    cursor = None
    while cursor != 0:
        cursor, words = call(command, key, cursor or 0, "COUNT", _CHUNK)
        cursor = int(cursor)
        yield from words


def write(client: Any, key: bytes, value: Value) -> None:
    call = client.execute_command
    call("DEL", key)
    command = {b"string": "SET", b"list": "RPUSH", b"set": "SADD", b"hash": "HSET", b"zset": "ZADD"}.get(value.kind)
    step = _CHUNK if command else 1
    for start in range(0, len(value.items), step):
        call(command or "XADD", key, *chain.from_iterable(value.items[start : start + step]))
    if value.expires is not None:
        call("PEXPIREAT", key, value.expires)
