import asyncio
import http.client
import urllib.error
import urllib.request
from urllib.parse import urlsplit

import aiohttp
import boto3
import botocore.exceptions
import httpx
import pytest
import requests
import urllib3
from django.test import override_settings

from cowscore_django import effects
from cowscore_django.errors import BadRequest


def with_http_client(method, url):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request(method, urlsplit(url).path)
    connection.getresponse().close()
    connection.close()


def with_async_httpx(method, url):
    async def call():
        async with httpx.AsyncClient(trust_env=False) as client:
            await client.request(method, url)

    asyncio.run(call())


def with_boto3(method, url):
    options = {"aws_access_key_id": "local", "aws_secret_access_key": "local", "region_name": "us-east-1"}
    s3 = boto3.client("s3", endpoint_url=url.removesuffix("/a/b"), **options)
    (s3.get_object if method == "GET" else s3.delete_object)(Bucket="a", Key="b")


def with_httpx2(method, url):
    httpx2 = pytest.importorskip("httpx2")
    try:
        httpx2.request(method, url, trust_env=False)
    except httpx2.ConnectError as error:
        raise ConnectionError(error) from error


def with_aiohttp(method, url):
    async def call():
        async with aiohttp.request(method, url):
            pass

    try:
        asyncio.run(call())
    except aiohttp.ClientConnectionError as error:
        raise ConnectionError(error) from error


CLIENTS = {
    "aiohttp": (with_aiohttp, ConnectionError),
    "http.client": (with_http_client, ConnectionError),
    "urllib": (lambda m, url: urllib.request.urlopen(urllib.request.Request(url, method=m)), urllib.error.URLError),
    "urllib3": (lambda m, url: urllib3.PoolManager().request(m, url), urllib3.exceptions.MaxRetryError),
    "requests": (requests.request, requests.ConnectionError),
    "httpx": (lambda m, url: httpx.request(m, url, trust_env=False), httpx.ConnectError),
    "httpx async": (with_async_httpx, httpx.ConnectError),
    "httpx2": (with_httpx2, ConnectionError),
    "boto3": (with_boto3, botocore.exceptions.EndpointConnectionError),
}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.mark.parametrize("name", CLIENTS)
def test_reads_pass_and_writes_raise_the_clients_connection_error(step, listener, name):
    (call, error), url = CLIENTS[name], f"{listener.url}/a/b"
    with step():
        call("GET", url)
        with pytest.raises(error, match=r"cowscore blocks DELETE to 127\.0\.0\.1"):
            call("DELETE", url)
    assert listener.seen == [("GET", "/a/b")]

    with override_settings(COWSCORE={"EFFECTS": {"http_allow": ["127.0.0.1"]}}), step():
        call("DELETE", url)
    call("DELETE", url)
    assert listener.seen[1:] == [("DELETE", "/a/b")] * 2
    assert [(e.state, e.summary) for e in step.effects("http")] == [(s, f"DELETE {url}") for s in ("blocked", "sent")]


@pytest.mark.parametrize(
    ("allowed", "passes"),
    [("127.0.0.*", True), ("127.0.0.1:{port}", True), ("127.0.0.1:1", False), ("27.0.0.1", False), ("127.0.0", False)],
)
def test_an_allowed_host_matches_whole(step, listener, allowed, passes):
    rules = {"http_allow": [allowed.format(port=listener.server_port)]}
    with override_settings(COWSCORE={"EFFECTS": rules}), step():
        try:
            requests.post(listener.url, timeout=5)
        except requests.ConnectionError:
            assert not passes
    assert bool(listener.seen) == passes


def test_a_blocked_request_is_recorded_masked_and_never_released(step, listener):
    url = listener.url.replace("//", "//user:hunter2hunter2@") + "/hook?api_key=0123456789&page=2"
    with step(), pytest.raises(requests.ConnectionError):
        requests.post(url, json={"text": "hi", "secret": "s3cr3t-s3cr3t"}, timeout=5)
    [effect] = step.effects("http")
    assert effect.summary == f"POST {listener.url}/hook?api_key=********&page=2"
    assert effect.detail["body"] == {"text": "hi", "secret": "********"}
    with pytest.raises(BadRequest):
        effects.release(effect)
