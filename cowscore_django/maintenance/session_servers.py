"""Prove that each session server is one: on our database, with our settings, and unable to write outside a session."""

from importlib.metadata import version

import httpx

from cowscore_django.conf import config
from cowscore_django.errors import Disabled
from cowscore_django.models import Session
from cowscore_django.sessions import open_session
from cowscore_django.transport import envelope
from cowscore_django.transport.http import error_code, error_detail
from cowscore_django.transport.session_servers import client
from cowscore_django.transport.throwaway import delete_session


def prove(url: str) -> None:
    """Raises `Disabled`, with the reason."""
    session = open_session(agent="cowscore doctor")
    try:
        if problem := _problem(url, session):
            raise Disabled(f"{url}: {problem}")
    finally:
        delete_session(session)


def _problem(url: str, session: Session) -> str:
    server = client(url)
    path = server.target.path + config().url_prefix + envelope.STATUS
    try:
        signed = [(envelope.HEADER, envelope.sign(session=str(session.pk)))]
        response = server.send_raw(server.build_raw("POST", path, signed, b""))
        response.read()
    except httpx.HTTPError as error:
        return f"It does not answer ({error or type(error).__name__}). Until it does, sessions get 503."
    if error_code(response) == "unknown_session":
        return "It uses another database. It must share production's settings."
    if error_code(response):
        return error_detail(response.status_code, response.content)
    if response.status_code != 200 or not session.operations.exists():
        return f"It answered {response.status_code}, and not as a session server. Is it this project? See its log."
    status = response.json()
    if not status["read_only"]:
        return "PostgreSQL let it write outside a session. Does the host switch default_transaction_read_only off?"
    if status["version"] != version("cowscore-django"):
        return f"It runs cowscore {status['version']}, unlike this process. Deploy both together."
    return ""
