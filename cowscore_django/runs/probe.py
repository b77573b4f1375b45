"""Prove, with reads alone, that the server at the base URL runs our middleware on our database."""

import posixpath
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from uuid import uuid4

from cowscore_django.conf import config
from cowscore_django.errors import CowscoreError
from cowscore_django.models import Operation
from cowscore_django.references.replays import forget
from cowscore_django.references.target import ERROR_HEADER, SESSION_HEADER
from cowscore_django.runs.messages import Message
from cowscore_django.runs.target import Target
from cowscore_django.runs.upstream import detail_of, exchange
from cowscore_django.sessions import open_session

_SECONDS = 30


class NotIsolated(CowscoreError):
    code = "not_isolated"


@contextmanager
def proven(target: Target) -> Iterator[Callable[[str], Message]]:
    """Raises NotIsolated, or gives a function that GETs a path inside the probe's session."""
    session = open_session(agent="probe")
    label = uuid4().hex
    headers = [*target.sent_headers.items(), (SESSION_HEADER, str(session.pk)), ("X-Operation-Id", label)]

    def get(path: str) -> Message:
        deadline = time.monotonic() + _SECONDS
        while True:
            try:
                response = exchange(target, "GET", path, Message(headers, b""), _SECONDS)
            except (OSError, HTTPException) as error:
                raise NotIsolated(f"Nothing was run: {target.url} does not answer ({error}). Is it up?") from error
            if response.header(ERROR_HEADER) != "busy" or time.monotonic() > deadline:
                return response
            time.sleep(0.5)

    try:
        problems = []
        for path in _paths(target):
            response = get(path)
            journalled = Operation.objects.filter(session=session, label=label).exists()
            problems.append(_problem(target, response, journalled and response.header(SESSION_HEADER) == str(session)))
            if not problems[-1]:
                break
        else:
            raise NotIsolated(f"Nothing was run: {target.url} {problems[0]}")
        yield get
    finally:
        forget(session)


def _paths(target: Target) -> list[str]:
    """Where no view should be. A proxy may send Django only some paths, and URL_PREFIX is among those."""
    beside_prefix = posixpath.dirname(config().url_prefix.rstrip("/")).rstrip("/")
    folders = [beside_prefix if beside_prefix.startswith(target.path) else target.path + beside_prefix, target.path]
    return [f"{folder}/cowscore-probe/" for folder in dict.fromkeys([*folders, f"{target.path}/api"])]


def _problem(target: Target, response: Message, journalled: bool) -> str:
    code = response.header(ERROR_HEADER)
    if code == "unknown_session":
        return "uses another database: it does not know a session that was just opened here."
    if code:
        return f"refuses sessions ({code}): {detail_of(response)}"
    if target.scheme == "http" and response.header("Location").startswith("https://"):
        return "redirects to HTTPS. Give its https:// address."
    if not response.header(SESSION_HEADER):
        return (
            f"does not isolate: it answered {response.status} without {SESSION_HEADER}. Put AgentSessionMiddleware "
            "first in its MIDDLEWARE and restart it, and see that no proxy drops that header."
        )
    if response.status == 400 and re.search(rb"DisallowedHost|<title>Bad Request \(400\)", response.body):
        return "answers 400 to a plain GET. Is its name in ALLOWED_HOSTS? If not, give --header 'Host: the.name'."
    return "" if journalled else f"sends {SESSION_HEADER} back, but our request is not in this database's journal."
