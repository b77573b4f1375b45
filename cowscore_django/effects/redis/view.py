"""One Redis database as a session sees it."""

import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from cowscore_django import context
from cowscore_django.context import Active
from cowscore_django.effects.record import HELD, PICKLE, private_writes, record, writes_are_private
from cowscore_django.effects.redis import scripts, servers
from cowscore_django.effects.redis.commands import BLOCKING, Command, Meaning, meaning
from cowscore_django.effects.redis.copies import Copies
from cowscore_django.errors import Unsupported

ASK_REDIS: Any = object()  # in place of a reply: the session has nothing of its own to say
ASIDE = "cowscore_aside"  # an option on a pipeline's command: it is not to be held
_MOST_NAMED = 3


@dataclass
class Writes:
    """Commands that promotion can repeat."""

    server: servers.Options = ()
    commands: list[Command] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)

    def payload(self) -> bytes:
        return pickle.dumps({"server": servers.recipe(self.server), "commands": self.commands}, PICKLE)


_aside: ContextVar[Writes | None] = ContextVar("cowscore_redis_aside", default=None)


@contextmanager
def set_aside(client: Any, pipeline: Any = None) -> Iterator[Writes]:
    """
    Collect the block's writes instead of holding them, those that it only queues on `pipeline` too. The session sees
    them as ever. A queue's adapter uses this, to hold a job's commands only if the job is held.
    """
    writes = Writes(servers.options_of(client))
    token, queued = _aside.set(writes), len(pipeline.command_stack) if pipeline is not None else 0
    try:
        with private_writes():
            yield writes
    finally:
        _aside.reset(token)
    for args, options in pipeline.command_stack[queued:] if pipeline is not None else ():
        if not options.get(ASIDE):
            options[ASIDE] = True
            writes.commands.append(encoded(client, args))


def encoded(client: Any, args: Sequence[Any]) -> Command:
    encode = client.connection_pool.get_encoder().encode
    return [*bytes(encode(args[0])).split(), *(bytes(encode(each)) for each in args[1:])]


class View:
    def __init__(self, active: Active, server: servers.Options) -> None:
        self.active, self.server = active, server
        self.copies = Copies(active, server)

    @classmethod
    def of(cls, active: Active, client: Any) -> "View":
        with context.outside():  # a credential provider may ask its service
            server = servers.options_of(client)
        views, address = active.state(_Views), servers.address(server)
        return views.get(address) or views.setdefault(address, cls(active, server))

    @contextmanager
    def batch(self) -> Iterator[Writes]:
        """The writes of one command or pipeline become one effect."""
        writes = Writes(self.server)
        try:
            with self.copies.overlay.lock, context.outside():
                yield writes
        except Unsupported as refusal:
            raise self.active.refuse(refusal) from None
        finally:
            if (aside := _aside.get()) and writes_are_private():
                aside.commands += writes.commands
            elif writes.commands and not writes_are_private():
                more = len(writes.labels) - _MOST_NAMED
                summary = ", ".join(writes.labels[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
                summary = self.active.draft.masker.prose(summary)
                effect = record(self.active, "redis", HELD, summary, server=servers.address(self.server))
                effect.payload = writes.payload()

    def run(self, client: Any, args: Sequence[Any], options: dict[str, Any], writes: Writes) -> Any:
        """The reply to one command, or ASK_REDIS. Call it inside `batch`."""
        options = dict(options)
        if options.pop(ASIDE, False):
            writes = Writes()
        command = encoded(client, args)
        means = meaning(self.server, command)

        def send(words: Sequence[Any]) -> Any:
            return self.copies.client_like(client).execute_command(*words, **options)

        if means.role == "refused":
            raise Unsupported(f"Redis's {means.name.upper()} cannot be kept inside a session, so it was not run.")
        if means.role == "harmless":
            if [word.lower() for word in command[:2]] == [b"script", b"load"]:
                scripts.remember(command[2])
            return ASK_REDIS
        if means.role == "read":
            if not any(map(self.copies.owns, means.keys)):
                return ASK_REDIS
            self.copies.load(means.keys)
            return send(args)
        if means.role == "publish":
            reply, wrote = servers.reader(self.server).execute_command("PUBSUB", "NUMSUB", command[1])[1], True
        elif means.role == "script":
            command = scripts.with_source(command)
            reply, wrote = scripts.run(self.copies, command, means.keys, send)
        else:
            reply, wrote = self._write(means, list(args), command, send)
        if wrote:
            subject = (means.keys or command[1:2] * (means.role == "publish") or [b""])[0]
            writes.commands.append(command)
            writes.labels.append(f"{command[0].decode().upper()} {subject[:200].decode(errors='replace')}".strip())
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _write(
        self, means: Meaning, args: list[Any], command: Command, send: Callable[[Sequence[Any]], Any]
    ) -> tuple[Any, bool]:
        self.copies.load(means.keys)
        raw, words = self.copies.raw.execute_command, [word.upper() for word in command[3:]]
        if means.name.startswith("pf") and any(raw("TYPE", key) == b"string" for key in means.keys):
            raise Unsupported("A session cannot add to a HyperLogLog that Redis already has.")
        if means.name in BLOCKING:  # nothing else can fill the copy, so there is no point in waiting
            if not any(raw("EXISTS", key) for key in means.keys[: 1 if "push" in means.name else None]):
                if not float(command[BLOCKING[means.name]]):
                    raise Unsupported(f"{means.name.upper()} on an empty key would wait for ever in a session.")
                return None, False
            args[BLOCKING[means.name]] = 1
        # Failing to take a lock must not make the key the session's own, or it would never see production let go.
        only_if_new = means.name in ("setnx", "msetnx") or (means.name == "set" and b"NX" in words)
        taken = only_if_new and any(raw("EXISTS", key) for key in means.keys)
        reply = send(args)
        self.copies.wrote(() if taken else means.keys)
        return reply, not taken

    def ask(self, client: Any, args: Sequence[Any], options: dict[str, Any]) -> Any:
        """A pipeline's read, from Redis itself and at once. The pipeline may be async, so a client of ours sends it."""
        own = servers.client_for(self.server, servers.reply_form(client))
        return own.execute_command(*args, **{name: value for name, value in options.items() if name != ASIDE})

    def merged(self, client: Any, args: Sequence[Any], reply: Any) -> Any:
        """Redis's own reply, with the session's keys worked in where it lists or counts keys."""
        name = str(args[0]).upper()
        if name not in ("KEYS", "SCAN", "DBSIZE") or not (own := self.copies.own):
            return reply
        with self.batch():
            self.copies.load(own)
            raw, encoder = self.copies.raw.execute_command, client.connection_pool.get_encoder()
            if name == "DBSIZE":
                return reply + raw("EXISTS", *own) - servers.reader(self.server).execute_command("EXISTS", *own)
            if name == "KEYS":
                found = raw("KEYS", *args[1:])
            else:  # the session's keys all come with the first page
                found = raw("SCAN", 0, *args[2:], "COUNT", 2**31 - 1)[1] if int(args[1]) == 0 else []
        keys = [key for key in (reply if name == "KEYS" else reply[1]) if encoder.encode(key) not in own]
        keys += [encoder.decode(key) for key in found if key in own]
        return keys if name == "KEYS" else type(reply)((reply[0], keys))


class _Views(dict[str, View]):
    """By the server's address and database."""


def save_views(active: Active) -> None:
    with context.outside():
        for view in active.state(_Views).values():
            view.copies.save()
