import smtplib

import pytest
from django.core import mail
from django.core.mail.backends import locmem
from django.core.mail.backends.base import BaseEmailBackend
from django.core.mail.backends.smtp import EmailBackend

delivered = []


class Provider:
    def send_messages(self, email_messages):
        delivered.extend((self.account, message.template) for message in email_messages)
        return len(email_messages)


class ProviderBackend(Provider, BaseEmailBackend):
    def __init__(self, account, **kwargs):
        super().__init__(**kwargs)
        self.account = account

    def open(self):
        raise AssertionError("connected")


def message(**options):
    return mail.EmailMultiAlternatives("Hello", "Text", "from@example.com", ["to@example.com"], **options)


def test_smtp_mail_is_held_and_then_sent_whole_through_the_same_server(step, smtp):
    server = {"host": "127.0.0.1", "port": smtp.port, "username": "", "password": "", "timeout": 5}
    server |= {"use_tls": False, "use_ssl": False, "ssl_keyfile": "", "ssl_certfile": ""}
    made_before = EmailBackend(**server)
    with step():
        first = message(bcc=["hidden@example.com"], connection=EmailBackend(**server))
        first.attach("report.csv", "a,b", "text/csv")
        first.attach_alternative("<p>Text</p>", "text/html")
        assert first.send() == 1
        assert made_before.send_messages([message(), mail.EmailMessage("to nobody")]) == 1
    assert (smtp.seen, step.states("email")) == ([], ["held", "held"])
    assert step.effects("email")[0].detail["attachments"] == ["report.csv"]
    step.release("email")
    assert [envelope.rcpt_tos for envelope in smtp.seen] == [
        ["to@example.com", "hidden@example.com"],
        ["to@example.com"],
    ]
    assert b"report.csv" in smtp.seen[0].content
    assert b"<p>Text</p>" in smtp.seen[0].content


def test_a_providers_backend_is_held_with_its_own_attributes(step):
    with step(), ProviderBackend("sales") as backend:
        welcome = message()
        welcome.template = "welcome"
        backend.send_messages([welcome])
    assert delivered == []
    step.release("email")
    assert delivered == [("sales", "welcome")]


def test_a_tests_outbox_sees_what_production_would(step):
    mail.outbox = []
    with step():
        unpicklable = message(connection=locmem.EmailBackend())
        unpicklable.callback = lambda: None
        unpicklable.send()
    assert mail.outbox == []
    step.release("email")
    assert [sent.subject for sent in mail.outbox] == ["Hello"]


def test_a_bad_header_fails_as_it_does_outside(step):
    with step(), pytest.raises(ValueError, match=r"newline|linefeed"):
        mail.send_mail("a\nBcc: x@example.com", "", None, ["to@example.com"])
    assert step.states("email") == []


def test_a_token_in_the_body_is_masked(step):
    with step():
        mail.send_mail("Reset", "Open /reset?token=abcdef123456 today", None, ["to@example.com"])
    assert step.effects("email")[0].detail["body"] == "Open /reset?token=******** today"


def test_bare_smtplib_is_blocked(step, smtp):
    with step(), smtplib.SMTP("127.0.0.1", smtp.port) as client, pytest.raises(smtplib.SMTPException, match="cowscore"):
        client.sendmail("from@example.com", "to@example.com", "Text")
    assert (smtp.seen, step.states("email")) == ([], ["blocked"])
