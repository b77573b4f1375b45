"""
Setting up, finishing and re-running run the host's code on work that may never become real. So production's workers
have them done on the session server, by a signed call, and whatever they leave in memory stays there.
"""

from typing import Any
from uuid import UUID

from django.core import signing

from cowscore_django import errors
from cowscore_django.conf import config, is_session_server
from cowscore_django.context import serves_production

_SALT = "cowscore.call"
_VALID_SECONDS = 120
_ERRORS = {
    error.code: error
    for error in (
        errors.BadRequest,
        errors.Busy,
        errors.Conflict,
        errors.NotOpen,
        errors.OverLimit,
        errors.UnknownSession,
        errors.UnknownTask,
        errors.Unsupported,
    )
}


class Unreachable(errors.Disabled):
    """No session server took the call."""


class BrokeOff(errors.Disabled):
    """One took it, and its answer did not arrive."""


def is_needed() -> bool:
    """Commands and scripts serve nobody, so they do such work in their own process."""
    return serves_production() and bool(config().session_servers) and not is_session_server()


def call(name: str, session_id: UUID, arguments: dict[str, Any]) -> dict[str, Any]:
    """Production's side. It raises what the call raised there."""
    import httpx

    from cowscore_django.transport import envelope
    from cowscore_django.transport.http import error_code, error_detail
    from cowscore_django.transport.retry import CONNECT_ERRORS
    from cowscore_django.transport.session_servers import DOCTOR, client, servers_for

    body = signing.dumps([name, str(session_id), arguments], salt=_SALT, compress=True).encode()
    headers = [(envelope.HEADER, envelope.sign(call=envelope.CALL))]
    for url in servers_for(session_id):
        server = client(url)
        path = server.target.path + config().url_prefix + envelope.CALL
        try:
            response = server.send_raw(server.build_raw("POST", path, headers, body))
            response.read()
        except CONNECT_ERRORS:
            continue
        except httpx.HTTPError as error:
            raise BrokeOff(
                "The session server broke off without an answer. It did all that was asked, or nothing: look again."
            ) from error
        if code := error_code(response):
            raise _ERRORS.get(code, errors.Disabled)(error_detail(response.status_code, response.content))
        if response.status_code != 200:
            raise errors.Disabled(f"The session server answered {response.status_code}. {DOCTOR}")
        return dict(response.json())
    raise Unreachable(f"The session server cannot be reached, so nothing was run. {DOCTOR}")


def received(body: bytes) -> tuple[str, UUID, dict[str, Any]]:
    """The session server's side: the call's name, its session and its arguments."""
    try:
        name, session_id, arguments = signing.loads(body.decode("latin-1"), salt=_SALT, max_age=_VALID_SECONDS)
    except signing.BadSignature as error:
        raise errors.Disabled("The call is not signed, or the session server's clock is minutes off.") from error
    return name, UUID(session_id), arguments
