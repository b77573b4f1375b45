"""The banner on responses of every shape."""

import asyncio
import gzip
from datetime import timedelta

import pytest
from django.http import HttpResponse, JsonResponse, StreamingHttpResponse
from django.test import RequestFactory
from django.utils import timezone

from cowscore_django.api.browser import banner
from cowscore_django.models import Session, Task

PAGE = b"<!doctype html><body><script>'</body>'</script>caf\xe9</BODY></html>"
MARK = b'id="cowscore-banner"'
STYLESHEET = "http://testserver/static/cowscore/banner.css"
SCRIPT = "http://testserver/static/cowscore/recording.js"


@pytest.fixture
def session(staff):
    task = Task.objects.create(slug="banner", prompt="<b>Crème</b>")
    return Session.objects.create(task=task, role="reference", expires_at=timezone.now() + timedelta(hours=1))


@pytest.fixture
def bannered(session):
    return lambda response, **headers: banner.add_banner(
        RequestFactory().get("/", headers=headers), response, session.pk
    )


def test_it_goes_at_the_end_of_the_body_in_any_charset(bannered):
    headers = {"Content-Length": len(PAGE), "ETag": '"a"', "Cache-Control": "max-age=600"}
    response = bannered(HttpResponse(PAGE, content_type="text/html; charset=latin-1", headers=headers))
    assert response.content.startswith(PAGE[: PAGE.index(b"</BODY>")])
    assert response.content.endswith(b"</aside>\n</BODY></html>")
    assert b"&lt;b&gt;Cr&#232;me" in response.content
    assert int(response["Content-Length"]) == len(response.content)
    assert "ETag" not in response
    assert "no-store" in response["Cache-Control"]


def test_a_page_that_is_compressed_unasked(bannered):
    response = bannered(HttpResponse(gzip.compress(PAGE), headers={"Content-Encoding": "gzip"}))
    assert MARK in response.content
    assert "Content-Encoding" not in response


def test_the_host_is_asked_for_a_whole_plain_page(session):
    request = RequestFactory().get("/", headers={"Accept-Encoding": "br", "If-None-Match": '"a"', "Accept": "*/*"})
    assert "Accept-Encoding" in request.headers
    banner.prepare(request, session.pk)
    assert {"Accept-Encoding", "If-None-Match", "Accept"} & set(request.headers) == {"Accept"}


def test_streams(bannered):
    async def chunks():
        yield PAGE

    async def drain(response):
        return b"".join([chunk async for chunk in response])

    plain = bannered(StreamingHttpResponse([PAGE], headers={"Content-Length": len(PAGE)}))
    assert "Content-Length" not in plain
    for content in (b"".join(plain), asyncio.run(drain(bannered(StreamingHttpResponse(chunks()))))):
        assert content.startswith(PAGE)
        assert MARK in content


@pytest.mark.parametrize(
    ("response", "destination"),
    [
        (JsonResponse({"html": "<body></body>"}), "document"),
        (HttpResponse(b"<li>a fragment</li>"), "empty"),
        (HttpResponse(PAGE, status=302), "document"),
        (HttpResponse(PAGE, headers={"Content-Disposition": "attachment"}), "document"),
        (HttpResponse(PAGE, headers={"Content-Encoding": "br"}), "document"),
    ],
)
def test_what_is_not_a_page_is_left_alone(bannered, response, destination):
    before = response.content
    assert bannered(response, sec_fetch_dest=destination).content == before


def test_a_frame_gets_the_script_alone(bannered):
    content = bannered(HttpResponse(PAGE), sec_fetch_dest="iframe").content
    assert (b"recording.js" in content, MARK in content) == (True, False)


@pytest.mark.parametrize(
    ("policy", "widened"),
    [
        (
            "default-src 'none'; form-action 'none'",
            f"default-src 'none'; form-action 'self'; style-src {STYLESHEET}; script-src {SCRIPT}",
        ),
        ("style-src 'unsafe-inline';", f"style-src 'unsafe-inline' {STYLESHEET}"),
        (
            "script-src 'self', default-src a",
            f"script-src 'self' {SCRIPT}, default-src a; style-src a {STYLESHEET}; script-src a {SCRIPT}",
        ),
    ],
)
def test_a_content_security_policy_lets_through_only_the_banner(bannered, policy, widened):
    response = bannered(HttpResponse(PAGE, headers={"Content-Security-Policy": policy}))
    assert response["Content-Security-Policy"] == widened


def test_finishing_needs_the_banners_token(session, staff):
    address = f"/admin/cowscore/session/{session.pk}/finish/"
    assert staff().get(address).status_code == 405
    assert staff().post(address, {"token": banner.token("another session")}).status_code == 403
    assert staff("view_task").post(address, {"token": banner.token(session.pk)}).status_code == 403
    assert Session.objects.get(pk=session.pk).status == "open"
