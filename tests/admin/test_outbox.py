"""Mail that a real SMTP server refuses, or never answers for."""

import time

import django
import pytest
from django.core import mail
from django.core.mail.backends.smtp import EmailBackend
from django.test import override_settings

from cowscore_django import promote_session
from cowscore_django.models import AuditEntry, Release
from cowscore_django.promotion import outbox, release_pending
from devtools.services.processes import wait_until
from tests.admin.reviewing import QUEUE
from tests.promotion.helpers import finished
from tests.support.listeners import smtp_listener

pytestmark = pytest.mark.usefixtures("db")


@pytest.fixture
def smtp():
    with smtp_listener() as listener:
        yield listener
        listener.mode = "refuse"


@pytest.fixture
def session(smtp):
    address = {"host": "127.0.0.1", "port": smtp.port}
    mailers = {"MAILERS": {"default": {"OPTIONS": address}}} if django.VERSION >= (6, 1) else {}

    def send():
        backend = mail.mailers.default if mailers else EmailBackend(**address)
        backend.send_messages([mail.EmailMessage("Hi", "", to=[f"{name}@example.com"]) for name in "ab"])

    with override_settings(**mailers):
        session = finished(send)
        yield session
    session.delete()


def recipients(smtp):
    return [each for envelope in smtp.seen for each in envelope.rcpt_tos]


def test_a_retry_sends_nothing_while_the_first_send_is_in_flight(smtp, session, monkeypatch):
    monkeypatch.setattr(outbox, "WAIT_FOR_ONE", 0.5)
    smtp.mode = "hang"
    assert len(promote_session(session).unreleased) == 2
    assert [entry.sending for entry in outbox.waiting(session)] == [True, False]
    assert "being sent by another process" in release_pending(session).errors[0]
    assert not outbox.give_up(outbox.waiting(session)[0])
    smtp.mode = "accept"
    wait_until(lambda: not Release.objects.filter(session=session).exists(), "the mail to go")
    assert recipients(smtp) == ["a@example.com", "b@example.com"]


def test_a_send_that_times_out_says_that_it_may_have_arrived(smtp, session, monkeypatch):
    monkeypatch.setattr("cowscore_django.effects.email._SECONDS", 0.1)
    smtp.mode = "hang"
    assert ["may have arrived" in error for error in promote_session(session).unreleased] == [True, True]


def test_the_command_ends_although_the_server_hangs_and_loses_no_mail(smtp, session, site):
    smtp.mode, started = "hang", time.monotonic()
    code = f"""
from django.core.management import call_command
from cowscore_django.promotion import outbox
outbox.WAIT_FOR_ONE = outbox.WAIT_AT_EXIT = 0.3
call_command("cowscore", "promote", "{session.pk}")
"""
    there = site.variant(env={"EVALSITE_EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}"})
    assert "has not got through yet" in there.manage("shell", "-c", code, check=False).stderr
    assert time.monotonic() - started < 15
    wait_until(lambda: not any(entry.sending for entry in outbox.waiting(session)), "its connection to end")
    smtp.mode = "accept"
    assert (release_pending(session).released, recipients(smtp)) == (2, ["a@example.com", "b@example.com"])


def test_a_session_stays_in_the_queue_until_each_mail_is_sent_or_given_up(smtp, session, request):
    smtp.mode = "refuse"
    promote_session(session)
    client, address = request.getfixturevalue("staff")("promote_session"), f"{QUEUE}{session.pk}/"
    assert b"promoted, not all sent" in client.get(QUEUE, {"q": session.pk}).content
    smtp.mode = "accept"
    first, second = session.effects.all()
    client.post(address, {"give_up": first.pk})
    for _ in range(2):
        client.post(address, {"retry": second.pk})
    assert recipients(smtp) == ["b@example.com"]
    assert [effect.state for effect in session.effects.all()] == ["dropped", "released"]
    assert "gave up sending" in AuditEntry.objects.get(session_id=session.pk, event="discarded").summary
    assert address.encode() not in client.get(QUEUE, {"q": session.pk}).content
