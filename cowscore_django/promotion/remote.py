"""
A re-run runs the host's code on work that may never become real. So production's workers have it done on the session
server, by a signed call, and whatever it leaves in memory stays there.
"""

import json
from collections.abc import Callable
from dataclasses import asdict
from typing import Any
from uuid import UUID

from django.core import signing

from cowscore_django import errors
from cowscore_django.conf import config
from cowscore_django.promotion.audit import Decider
from cowscore_django.promotion.results import Promotion, Refused
from cowscore_django.promotion.right_of_way import patience, patience_now
from cowscore_django.promotion.steps import Order
from cowscore_django.reruns.script import CannotRerun

_SALT = "cowscore.promote"
_VALID_SECONDS = 120
_ERRORS = {
    error.code: error
    for error in (errors.BadRequest, errors.Busy, errors.Conflict, errors.NotOpen, errors.UnknownSession)
}
_serves_production = False


def note_serving_production() -> None:
    global _serves_production
    _serves_production = True


def is_needed() -> bool:
    """Commands and scripts serve nobody, so they re-run in their own process."""
    return _serves_production and bool(config().session_servers)


def call(session_id: UUID, order: Order) -> Promotion:
    """Production's side. It raises what the re-run raised there."""
    import httpx

    from cowscore_django.transport import envelope
    from cowscore_django.transport.http import error_code, error_detail
    from cowscore_django.transport.retry import CONNECT_ERRORS
    from cowscore_django.transport.session_servers import DOCTOR, client, servers_for

    body = signing.dumps({"session": str(session_id), "patience": patience_now(), **asdict(order)}, salt=_SALT).encode()
    headers = [(envelope.HEADER, envelope.sign(call=envelope.PROMOTE))]
    for url in servers_for(session_id):
        server = client(url)
        path = server.target.path + config().url_prefix + envelope.PROMOTE
        try:
            response = server.send_raw(server.build_raw("POST", path, headers, body))
            response.read()
        except CONNECT_ERRORS:
            continue
        except httpx.HTTPError as error:
            raise errors.Disabled(
                "The session server broke off without an answer. The work is promoted whole or not at all: look again."
            ) from error
        if code := error_code(response):
            raise _ERRORS.get(code, errors.Disabled)(error_detail(response.status_code, response.content))
        if response.status_code != 200:
            raise errors.Disabled(f"The session server answered {response.status_code}. {DOCTOR}")
        return _result(response.json())
    raise errors.Disabled(f"The session server cannot be reached, so nothing was run or promoted. {DOCTOR}")


def _result(answer: dict[str, Any]) -> Promotion:
    if "cannot" in answer:
        raise CannotRerun(answer["cannot"])
    promotion = Promotion.from_json(answer["promotion"])
    if promotion.conflicts or promotion.missing:
        raise Refused(promotion)
    return promotion


def answer(body: bytes, rerun: Callable[[UUID, Order], Promotion]) -> bytes:
    """The session server's side."""
    try:
        given = signing.loads(body.decode("latin-1"), salt=_SALT, max_age=_VALID_SECONDS)
    except signing.BadSignature as error:
        raise errors.Disabled("The call is not signed, or the session server's clock is minutes off.") from error
    order = Order(given["numbers"], given["dry_run"], Decider(**given["decider"]), given["accept"])
    try:
        with patience(given["patience"]):
            result = {"promotion": rerun(UUID(given["session"]), order).as_json()}
    except Refused as refusal:
        result = {"promotion": refusal.promotion.as_json()}
    except CannotRerun as reason:
        return json.dumps({"cannot": str(reason)}).encode()
    return json.dumps(result).encode()
