import uuid

import pytest

from cowscore_django import finish_session, open_session
from cowscore_django.sessions import discard_session


@pytest.fixture(params=["server", "asgi_server"])
def host(request, db):
    return request.getfixturevalue(request.param)


def refused(response):
    assert response.headers["X-Cowscore-Error"] == response.json()["error"]
    assert response.json()["detail"]
    return response.status_code, response.json()["error"]


def test_a_session_sees_its_own_writes_and_production_does_not(host, unchanged):
    session = host.control.open()
    inside, outside = host.client(session=session), host.client()
    with unchanged():
        label = inside.post("/api/labels/", json={"project": 1, "name": "stale"}, headers={"X-Operation-Id": "first"})
        assert label.status_code == 201
        assert label.headers["X-Agent-Session-Id"] == str(session)
        for priority in ("high", "low", "urgent"):
            assert inside.patch("/api/issues/7/", json={"priority": priority}).status_code == 200
            assert inside.get("/api/issues/7/").json()["priority"] == priority
        assert inside.get(f"/api/labels/{label.json()['id']}/").status_code == 200
        assert outside.get(f"/api/labels/{label.json()['id']}/").status_code == 404
        document = host.control.finish(session)

    assert (document["status"], document["score"]) == ("finished", None)
    first, *_, last_write, _, _ = document["operations"]
    assert (first["number"], first["method"], first["path"], first["label"]) == (1, "POST", "/api/labels/", "first")
    change = last_write["changes"][0]
    assert (change["model"], change["action"], change["key"]) == ("tracker.Issue", "update", {"id": 7})
    assert (change["before"]["priority"], change["after"]["priority"]) == ("low", "urgent")


def test_the_prefix_stays_on_redirects_and_links(host, unchanged):
    prefix = f"/_cowscore/s/{host.control.open()}"
    client = host.client()
    with unchanged():
        assert client.patch(f"{prefix}/api/issues/7/", json={"title": "Renamed"}).status_code == 200
        assert client.get(f"{prefix}/api/issues/7").headers["Location"] == f"{prefix}/api/issues/7/"
        following = client.get(f"{prefix}/api/issues/?page_size=2").json()["next"]
        assert following.startswith(f"{host.url}{prefix}/api/issues/")
        assert "X-Agent-Session-Id" in client.get(following).headers
        assert f'href="{prefix}/' in client.get(f"{prefix}/admin/login/").text
        assert client.get(f"{prefix}{prefix}/api/issues/7/").json()["title"] == "Renamed"


def test_a_request_that_names_a_bad_session_never_runs(host, unchanged):
    live, other, finished, discarded = (open_session().pk for _ in range(4))
    finish_session(finished)
    discard_session(discarded)
    client = host.client()

    def attempt(header=None, prefix=""):
        headers = {} if header is None else {"X-Agent-Session-Id": str(header)}
        return refused(client.patch(f"{prefix}/api/issues/7/", json={"title": "Escaped"}, headers=headers))

    with unchanged():
        for bad in ("", "7", "' OR 1=1", f"{live}, {other}"):
            assert attempt(bad) == (400, "bad_request")
        assert attempt(prefix="/_cowscore/s/") == (400, "bad_request")
        assert attempt(live, f"/_cowscore/s/{other}") == (400, "bad_request")
        assert attempt(uuid.uuid4()) == (404, "unknown_session")
        assert attempt(finished) == attempt(discarded) == (409, "not_open")


def test_a_forged_cookie_is_refused_and_cleared(server, db):
    response = server.client(cookies={"cowscore_session": str(open_session().pk)}).get("/api/issues/7/")
    assert refused(response) == (400, "bad_request")
    assert 'cowscore_session=""' in response.headers["Set-Cookie"]


def test_our_own_api_and_pages_are_off_limits(server, db):
    session = open_session().pk
    key = {"Authorization": f"Bearer {server.site.api_key}"}
    inside = server.client(user=None, session=session)
    for path in (f"/_cowscore/api/sessions/{session}", "/admin/cowscore/session/", "/admin/cowscore/"):
        assert refused(inside.get(path, headers=key)) == (403, "off_limits")
        assert refused(server.client(user=None).get(f"/_cowscore/s/{session}{path}", headers=key)) == (
            403,
            "off_limits",
        )


def test_the_control_api_refuses_bad_keys_and_bodies(server, db):
    client, url = server.client(user=None), "/_cowscore/api/sessions"
    for authorization in (b"Bearer", b"Bearer wrong", "Bearer é".encode(), b"Token " + server.site.api_key.encode()):
        assert refused(client.post(url, headers={"Authorization": authorization})) == (401, "bad_key")
    client.headers["Authorization"] = f"Bearer {server.site.api_key}"
    for body in (
        b"{",
        b"[]",
        b'{"role": "boss"}',
        b'{"agent": 7}',
        b'{"tsak": "x"}',
        b'{"agent": "a\\u0000"}',
        b"\xff",
    ):
        assert refused(client.post(url, content=body)) == (400, "bad_request")
    assert refused(client.post(url, json={"task": "no-such-task"})) == (404, "unknown_task")
    assert refused(client.get(f"{url}/{uuid.uuid4()}")) == (404, "unknown_session")
    assert client.post(f"{url}/{uuid.uuid4()}/promote").status_code == 404

    session = client.post(url).json()["id"]
    first = client.post(f"{url}/{session}/finish", json={"answer": "done"}).json()
    assert client.post(f"{url}/{session}/finish", json={"answer": "changed my mind"}).json() == first
    assert first["answer"] == "done"
