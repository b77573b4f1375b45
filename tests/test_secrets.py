"""Secrets are found by their shape too, and a harmless `key` stays readable."""

import json

import pytest
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.core import signing
from django.core.mail import send_mail
from rest_framework.authtoken.models import Token

from cowscore_django import open_session, operation
from cowscore_django.host.secrets import is_secret
from cowscore_django.redaction import Masker
from evalsite.tracker.models import Project

RANDOM = "9f8Xq2LmA71bZc04kTy6Ue3w"


@pytest.mark.parametrize(
    ("value", "secret"),
    [
        ({"query": 'mutation { tokenCreate(email: "a@b.c", password: "pw\\" 1") { token } }'}, "pw"),
        ({"query": "mutation ($p: String) { login(password: $p) }", "variables": {"p": "hunter2"}}, "hunter2"),
        ({"Referer": "https://app.example/page?next=/&token=abc123"}, "abc123"),
        ({"source": "postgres://u:p@ss@db.example/app"}, "p@ss"),
        ({"card_number": "1111"}, "1111"),
        ({"cardNumber": 4111, "cvv": "737"}, "737"),
        ({"note": "charge 4242 4242 4242 4242 please"}, "4242"),
        ({"link": "/invite/" + signing.dumps({"team": 1}) + "/"}, "eyJ0ZWFt"),
        ({"id": "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2lnbmF0dXJl"}, "c2lnbmF0dXJl"),
        ({"pem": "-----BEGIN RSA PRIVATE KEY-----\nMIIEow\n-----END RSA PRIVATE KEY-----"}, "MIIEow"),
        ({"key": "9944b09199c62bcf9418ad846dd0e4bbdfc6ee4b"}, "9944b0"),
        ({"stripe_key": "short"}, "short"),
        *(({"note": start + RANDOM}, RANDOM) for start in ("sk_live_", "rk_test_", "whsec_", "ghp_", "xoxb-", "sk-")),
        ({"note": f"a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11 sk-{RANDOM}"}, RANDOM),
        ({"note": "2026-01-02 4242424242424242"}, "4242"),
    ],
)
def test_it_is_masked(value, secret):
    assert secret not in json.dumps(Masker().data(value))


@pytest.mark.parametrize(
    "value",
    [
        {"key": "WEB"},
        {"key": "WEB-1234", "projectKey": "MOB", "keys": ["dark_mode", "checkout.v2.enabled"]},
        {"url": "https://app.example/issues/fix-the-login-page-2026?page=2&key=WEB"},
        {"id": "4242424242424241", "at": "1766745600000", "uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"},
        {"text": "The password: we talked about it at 10:30"},
    ],
)
def test_it_stays_readable(value):
    assert Masker().data(value) == value


def test_a_key_column_goes_by_its_model(db, api):
    assert is_secret(Token._meta.get_field("key"))
    assert not is_secret(Project._meta.get_field("key"))
    session = open_session()
    assert api("admin", session).patch("/api/projects/1/", json={"key": "SHOP"}).status_code == 200
    assert session.operations.get().request_body == {"key": "SHOP"}


def test_links_in_mail_are_masked_in_any_language(db):
    user = User.objects.get(username="admin")
    token = default_token_generator.make_token(user)
    with operation(session := open_session()):
        send_mail("Passwort zurücksetzen", f"https://app.example/reset/MQ/{token}/", None, ["a@b.c"])
        send_mail("Einladung", f"Bitte: https://app.example/einladung/{RANDOM}/", None, ["a@b.c"])
    shown = json.dumps([effect.detail for effect in session.effects.all()])
    assert "https://app.example/reset/MQ/" in shown
    assert token[7:] not in shown
    assert RANDOM not in shown


def test_a_request_keeps_none_of_them(db, api):
    session = open_session()
    query = {"query": '{ login(password: "two words") }'}
    path = "/api/reset/MQ/cu1x2k-0123456789abcdef0123456789abcdef/"
    api("admin", session).get(path, params=query, headers={"Referer": "https://app.example/?token=abc123"})
    stored = json.dumps(list(session.operations.values()), default=str)
    assert [secret for secret in ("words", "abc123", "0123456789abcdef") if secret in stored] == []
