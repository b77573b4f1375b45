"""Which session server has a session, and the client for it."""

from functools import cache
from hashlib import sha256
from uuid import UUID

from cowscore_django.conf import config
from cowscore_django.transport.http import HostClient
from cowscore_django.transport.target import Target

DOCTOR = "`manage.py cowscore doctor` says more."
_SECONDS = 300
_CONNECT_SECONDS = 2  # a production worker waits meanwhile


def servers_for(session_id: UUID) -> list[str]:
    """
    The session servers in this session's order of preference (rendezvous hashing). Every worker picks the same one, so
    its transaction stays held there, and adding a server moves only that server's share of the sessions.
    """
    return sorted(config().session_servers, key=lambda url: sha256(session_id.bytes + url.encode()).digest())


@cache
def client(url: str) -> HostClient:
    return HostClient(Target.parse(url), _SECONDS, connect_timeout=_CONNECT_SECONDS)
