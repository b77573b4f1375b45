"""Send a task's requests to the host, only ever inside a session."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cowscore_django.errors import Disabled, TaskError, UnknownSession
from cowscore_django.models import Operation, Session
from cowscore_django.references.playback import Script, exchange_of
from cowscore_django.suites.problems import Mistake
from cowscore_django.transport.headers import SESSION_HEADER
from cowscore_django.transport.target import Target

if TYPE_CHECKING:
    import httpx

    from cowscore_django.transport.http import HostClient

_TIMEOUT = 120


class NotInSession(TaskError):
    """The host cannot be shown to run requests inside sessions. This is not recorded as a failure of the task."""


@contextmanager
def connect(target: Target, script: Script) -> Iterator["HostClient"]:
    """A client with no cookies yet, once the host has shown that it isolates the script's paths."""
    from cowscore_django.transport.http import HostClient

    with HostClient(target, _TIMEOUT) as client:
        if script:
            _check_isolation(client, script)
        yield client


def _check_isolation(client: "HostClient", script: Script) -> None:
    """
    Probe the script's paths with OPTIONS, before any request that could write. A front proxy may route each top-level
    folder to another server, so the first path in every such folder must pass.
    """
    from cowscore_django.transport.probe import NotIsolated
    from cowscore_django.transport.throwaway import open_probe

    first_paths = {step["path"].partition("?")[0].split("/")[1]: step["path"] for step in reversed(script)}
    with open_probe(client) as probe:
        for path in first_paths.values():
            fixed_part = path.partition("${")[0].partition("?")[0]
            try:
                problem = probe.find_problem("OPTIONS", client.target.path + fixed_part)
            except NotIsolated as error:
                problem = str(error)
            if problem:
                raise NotInSession(f"Nothing was replayed: {problem}")


def send_in_session(client: "HostClient", session: Session, request: "httpx.Request") -> "httpx.Response":
    from cowscore_django.transport.http import error_code, is_from_session
    from cowscore_django.transport.probe import explain_unisolated

    request.headers[SESSION_HEADER] = str(session.pk)
    response = client.send(request)
    code = error_code(response)
    if code in (UnknownSession.code, Disabled.code) or not (code or is_from_session(response, str(session.pk))):
        raise NotInSession(f"Nothing more was sent: {explain_unisolated(client.target, response)}")
    # A form redirects when it succeeds, but so does a view that wants a login. Success changes a row or a cookie.
    exchange = exchange_of(response)
    if exchange.redirected_onward and not exchange.is_safe and not response.cookies:
        last = Operation.objects.filter(session=session).last()
        if last and not last.changes.exists():
            raise Mistake("it was redirected and changed nothing. If that is a login page, use --header.")
    return response
