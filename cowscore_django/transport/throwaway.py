"""Sessions that cowscore opens for its own ends, and deletes afterwards."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from cowscore_django import effects
from cowscore_django.models import Operation, Session
from cowscore_django.sessions import discard_session, open_session
from cowscore_django.transport import probe
from cowscore_django.transport.http import HostClient
from cowscore_django.transport.probe import PROBE_AGENT, Probe
from cowscore_django.transport.target import Target


@contextmanager
def open_probe(client: HostClient) -> Iterator[Probe]:
    session = open_session(agent=PROBE_AGENT)
    try:
        yield Probe(
            client, str(session.pk), lambda label: Operation.objects.filter(session=session, label=label).exists()
        )
    finally:
        delete_session(session)


def verified_probe(target: Target) -> AbstractContextManager[Probe]:
    return probe.verified(target, open_probe)


def delete_session(session: Session) -> None:
    """Discard a throwaway session, and leave no record of it. A set-up stays while a session is built on it."""
    if not Session.objects.filter(setup=session).exists():
        discard_session(session)
        if session.role == Session.Role.SETUP:  # discarded already, with its effects kept
            effects.forget(session.pk)
        Session.objects.filter(pk=session.pk).delete()
