"""A stub answers in the service's place, and promotion delivers the request once."""

import asyncio
import http.client
import json
import urllib.request
from urllib.parse import urlsplit

import aiohttp
import httpx
import pytest
import requests
import urllib3
from django.conf import settings
from django.contrib.auth.models import Group
from django.test import override_settings

from cowscore_django import finish_session, open_session, operation, promote_session
from cowscore_django.effects.checks import check_effects
from tests.support.listeners import http_listener

BODY = b'{"amount": 5, "card_number": "4242424242424242"}'
HEADERS = {"Authorization": "Bearer the-services-secret", "Content-Type": "application/json"}


def effects(**given):
    return override_settings(COWSCORE={**settings.COWSCORE, "EFFECTS": given})


def by_http_client(url):
    parts = urlsplit(url)
    connection = (http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection)(parts.netloc)
    connection.request("POST", parts.path, BODY, HEADERS)
    response = connection.getresponse()
    return response.status, json.load(response)


def by_urllib(url):
    with urllib.request.urlopen(urllib.request.Request(url, BODY, HEADERS)) as response:
        return response.status, json.load(response)


async def by_aiohttp(url):
    async with aiohttp.ClientSession(headers=HEADERS) as client, client.post(url, data=BODY) as response:
        return response.status, await response.json()


async def by_async_httpx(url):
    async with httpx.AsyncClient() as client:
        return answer(await client.post(url, content=BODY, headers=HEADERS))


def answer(response):
    return getattr(response, "status_code", None) or response.status, response.json()


CLIENTS = {
    "http.client": by_http_client,
    "urllib": by_urllib,
    "urllib3": lambda url: answer(urllib3.request("POST", url, body=BODY, headers=HEADERS)),
    "requests": lambda url: answer(requests.post(url, BODY, headers=HEADERS)),
    "requests, in chunks": lambda url: answer(requests.post(url, iter([BODY[:9], BODY[9:]]), headers=HEADERS)),
    "httpx": lambda url: answer(httpx.post(url, content=BODY, headers=HEADERS)),
    "httpx, async": lambda url: asyncio.run(by_async_httpx(url)),
    "aiohttp": lambda url: asyncio.run(by_aiohttp(url)),
}


@pytest.mark.parametrize("client", CLIENTS)
def test_the_caller_gets_the_stub_and_promotion_delivers_once(db, client):
    with http_listener() as web:
        stubs = {f"{urlsplit(web.url).netloc}/charges/*": {"status": 201, "json": {"id": "ch_1"}}}
        with effects(http_stubs=stubs, unknown="block"):
            with operation(session := open_session()):
                assert CLIENTS[client](f"{web.url}/charges/new") == (201, {"id": "ch_1"})
            with operation(open_session()):  # the listener speaks no TLS, so this shows that it is not reached
                assert CLIENTS[client](f"{web.url}/charges/new".replace("http", "https")) == (201, {"id": "ch_1"})
        [effect] = session.effects.all()
        assert (effect.state, web.seen) == ("held", [])
        assert effect.detail["body"] == {"amount": 5, "card_number": "********"}
        promote_session(finish_session(session))
    assert web.seen == [("POST", "/charges/new")]
    [(headers, body)] = web.received
    assert (headers["Authorization"], body) == (HEADERS["Authorization"], BODY)


def test_a_blocked_request_names_the_setting_and_the_reviewer_is_warned(db):
    with http_listener() as web, effects(http_stubs={f"{urlsplit(web.url).netloc}/other": {}}):
        with operation(session := open_session()):
            with pytest.raises(requests.ConnectionError, match="http_stubs") as failure:
                requests.post(f"{web.url}/hook")
            Group.objects.create(name=str(failure.value)[:100])
        [warning, _] = promote_session(finish_session(session), dry_run=True).warnings
    assert "may record a failure" in warning
    assert web.seen == []


def test_a_request_that_cannot_be_delivered_stays_in_the_outbox(db):
    with http_listener() as web, effects(http_stubs={"127.0.0.1": {}}), operation(session := open_session()):
        assert requests.post(web.url).json() == {}
    assert len(promote_session(finish_session(session)).unreleased) == 1
    session.delete()


@pytest.mark.parametrize(
    ("given", "id"),
    [
        ({"unknown": "deny"}, "E205"),
        ({"allow": "convert"}, "E206"),
        ({"allow": ["mongodb://user:hunter2@db"]}, "E206"),
        ({"allow": ["exports/today"]}, "E206"),
        ({"http_stubs": ["a.example"]}, "E207"),
        ({"http_stubs": {"https://a.example/": {}}}, "E207"),
        ({"http_stubs": {"a.example": {"body": "x"}}}, "E207"),
        ({"http_stubs": {"a.example": {"status": "200"}}}, "E207"),
    ],
)
def test_a_bad_setting_is_explained(given, id):
    with effects(**given):
        [problem] = check_effects()
    assert problem.id == f"cowscore.{id}"
    assert "hunter2" not in str(problem)
