import pytest

import cowscore_django
from cowscore_django import effects
from tests.support.listeners import http_listener, smtp_listener


class Attempt:
    """A session, and what it has put in the journal."""

    def __init__(self):
        self.session = cowscore_django.open_session()

    def __call__(self):
        return cowscore_django.operation(self.session)

    def effects(self, kind):
        return list(self.session.effects.filter(kind=kind).order_by("operation__number", "position"))

    def states(self, kind):
        return [effect.state for effect in self.effects(kind)]

    def release(self, kind):
        for effect in self.effects(kind):
            if effect.state == effects.HELD:
                effects.release(effect)


@pytest.fixture
def step(db):
    """`with step():` is the next operation of a new session."""
    attempt = Attempt()
    yield attempt
    from cowscore_django.sessions import discard_session  # Django is not yet set up when this file is read

    discard_session(attempt.session)


@pytest.fixture
def listener():
    with http_listener() as server:
        yield server


@pytest.fixture
def smtp():
    with smtp_listener() as server:
        yield server
