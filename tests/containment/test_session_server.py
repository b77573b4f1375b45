"""Production forwards, and runs no agent's request."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import httpx
import pytest
from django.http import HttpResponse

from cowscore_django.api.browser import cookie
from devtools.services import free_port


@pytest.fixture(scope="module")
def servers(host, module_launch):
    """Two session servers, one of each kind, that have production's settings."""
    ports = [free_port(), free_port()]
    site = host.site.variant(
        {"SESSION_SERVER": [f"http://127.0.0.1:{port}" for port in ports], "AUTO_PROMOTE": ["trusted"]}
    )
    only = {"COWSCORE_SESSIONS_ONLY": "1"}
    return SimpleNamespace(
        site=site,
        sessions=[module_launch.server(site, port=port, asgi=port == ports[1], env=only) for port in ports],
        wsgi=module_launch.server(site),
        asgi=module_launch.server(site, asgi=True),
    )


@pytest.fixture(params=["wsgi", "asgi"])
def production(request, servers):
    return getattr(servers, request.param)


def on_each_server(host, servers, production):
    """A session for each session server."""
    found = {}
    while len(found) < 2:
        session = production.control.open()
        found[host.do("server/pid", session, production)] = session
    assert set(found) == {pid for server in servers.sessions for pid in server.worker_pids()}
    return found


def test_a_session_keeps_to_one_server_whichever_worker_forwards_it(host, servers):
    for pid, session in on_each_server(host, servers, servers.wsgi).items():
        assert {host.do("server/pid", session, each) for each in [servers.wsgi, servers.asgi] * 3} == {pid}


def test_the_view_and_the_client_see_what_they_would_outside(host, servers, production):
    upload = {"files": {"file": ("big.bin", bytes(range(256)) * 20_000)}}
    requests = [
        ("GET", "/do/server/echo?a=%C3%A9+%2B&a=[1]&b=%FF&c", {"headers": {"X-Odd": "a, b", "Cookie": "x=1"}}),
        ("PUT", "/do/server/echo", {"content": b"\x00\xff"}),
        ("POST", "/do/server/echo", {**upload, "headers": {"Content-Type": "multipart/form-data; boundary=b0undary"}}),
        ("GET", "/do/server/cookies", {}),
        ("HEAD", "/do/server/cookies", {}),
        ("GET", "/nothing/h%C3%A9re%3F", {}),
    ]

    def seen(session, method, path, options):
        response = production.client(user=None, session=session).request(method, path, **options)
        framing = ("date", "x-agent-session-id", "connection", "content-length", "transfer-encoding")
        headers = sorted(pair for pair in response.headers.multi_items() if pair[0] not in framing)
        return response.status_code, headers, response.content

    for session in on_each_server(host, servers, production).values():
        for request in requests:
            assert seen(session, *request) == seen(None, *request)


def breaks(host, session, production):
    try:  # gunicorn answers 500 if a stream breaks before its first byte
        return host.request("server/stream", session, production, **{"break": 1}).status_code == 500
    except httpx.TransportError:
        return True


def test_the_prefix_the_cookie_and_streams(host, servers, production, settings_of_the_host):
    client = production.client(user=None)
    for session in on_each_server(host, servers, production).values():
        recording = HttpResponse()
        cookie.set_cookie(recording, SimpleNamespace(pk=session))
        with host.untouched():
            assert client.get(f"/_cowscore/s/{session}/do/server/whose").json()["result"] == session
            by_cookie = {"Cookie": f"{cookie.NAME}={recording.cookies[cookie.NAME].value}"}
            assert client.get("/do/server/whose", headers=by_cookie).json()["result"] == session
            whole = host.request("server/stream", session, production).content
            assert whole == b"".join(bytes([number]) * 100_000 for number in range(30))
            assert breaks(host, session, production)


@pytest.fixture
def settings_of_the_host():
    from django.test import override_settings

    with override_settings(SECRET_KEY="containment"):
        yield


def test_what_a_session_leaves_in_memory_stays_away_from_production(host, servers):
    host.site.database.query("INSERT INTO host_product (name, price) VALUES ('apart', 100), ('together', 100)")
    for name, server, production_sees in ("apart", servers.wsgi, 100), ("together", host.server, 1):
        assert host.do("server/reprice", host.open(), server, name=name) == 1
        assert host.do("server/price", None, server, name=name) == production_sees


def test_code_that_has_lost_its_session_can_commit_nothing(host, servers):
    for session in on_each_server(host, servers, servers.wsgi).values():
        with host.untouched():
            assert "read-only transaction" in host.do("server/standing_thread", session, servers.wsgi)
    before = host.production()
    host.do("server/standing_thread", host.open())  # the control: in one process it is real
    assert host.changed_since(before) == ["table host_note"]


@pytest.mark.parametrize("stunt", ["connect", "program", "write", "database"])
def test_code_that_has_lost_its_session_meets_the_gate(host, servers, stunt):
    for session in on_each_server(host, servers, servers.wsgi).values():
        with host.untouched():
            assert "cowscore blocks" in host.do("server/standing_thread", session, servers.wsgi, bare=stunt, n="lost")
            assert host.request(f"bare/{stunt}", session, servers.wsgi, n="lost").status_code == 500
        assert {effect["state"] for effect in host.effects(session)} == {"blocked"}
    before = host.production()
    host.do("server/standing_thread", None, servers.wsgi, bare=stunt, n=f"lost-{stunt}")
    assert host.changed_since(before)


def test_it_serves_sessions_and_the_control_api_and_nothing_else(host, servers, tmp_path):
    task = {"slug": "a-note", "prompt": "Add a note.", "expect": [{"create": "host.Note"}]}
    (tmp_path / "task.json").write_text(json.dumps({"tasks": [task]}))
    servers.site.variant(env={"COWSCORE_SESSIONS_ONLY": "1"}).cowscore("load", tmp_path / "task.json", check=True)
    for server in servers.sessions:
        with host.untouched():
            refused = host.request("basics/row", None, server)
            assert (refused.status_code, refused.json()["error"]) == (403, "session_required")
            session = server.control.open(task="a-note")
            host.do("basics/row", session, server)
            assert server.control.score(session)["score"]["passed"]
            forged = {"X-Cowscore-Forwarded": "e30:a:b"}
            assert server.client(user=None).post("/_cowscore/status", headers=forged).status_code == 503


@pytest.fixture(scope="module")
def planted_task(servers, tmp_path_factory):
    setup = [
        {"create": "host.Product", "values": {"name": "planted", "price": 7}},
        {"method": "POST", "path": "/do/basics/row"},
    ]
    task = {
        "slug": "planted",
        "prompt": "Look.",
        "setup": setup,
        "checks": ["tests.containment.host.areas.server.looked_at"],
    }
    (file := tmp_path_factory.mktemp("planted") / "task.json").write_text(json.dumps({"tasks": [task]}))
    servers.site.cowscore("load", file, check=True)
    return "planted"


def feedback_on(task, production):
    session = production.control.open(task=task)
    return production.control.finish(session, answer="planted", score=True)["score"]["feedback"]


def test_production_leaves_set_ups_and_finishing_to_a_session_server(host, servers, production, planted_task):
    theirs = [f"Process {pid} saw 7." for server in servers.sessions for pid in server.worker_pids()]
    with host.untouched():
        for _ in range(4):
            feedback = feedback_on(planted_task, production)
            assert any(sentence in feedback for sentence in theirs), feedback
    assert host.do("server/has_gate", None, production) is False


def test_a_set_up_that_fails_on_the_session_server_says_why(servers, tmp_path):
    task = {"slug": "unplanted", "prompt": "Look.", "setup": [{"method": "POST", "path": "/nothing"}], "answer": "no"}
    (tmp_path / "task.json").write_text(json.dumps({"tasks": [task]}))
    servers.site.cowscore("load", tmp_path / "task.json", check=True)
    found = servers.wsgi.control.request("POST", "sessions", json={"task": "unplanted"}).json()
    assert found["status"] == "errored"
    assert "Step 1 of the set-up" in found["reason"]


def test_mail_of_an_automatic_promotion_is_sent_whichever_server_is_asked_to_finish(host, servers):
    for server in servers.wsgi, servers.sessions[0]:
        session, before = server.control.open(agent="trusted"), len(host.mail.seen)
        host.do("basics/mail", session, server)
        assert server.control.finish(session)["status"] == "promoted"
        assert len(host.mail.seen) == before + 1


def test_a_harness_can_finish_while_the_session_server_is_down(host, launch):
    production = launch.server(host.site, cowscore={"SESSION_SERVER": f"http://127.0.0.1:{free_port()}"})
    session = production.control.open()
    assert production.control.finish(session, answer="Gave up.")["answer"] == "Gave up."
    assert host.do("server/has_gate", None, production) is True


def test_review_follows_a_finish_whose_answer_was_lost(host, servers, launch):
    """The session server's address leads to a relay that passes the call on, and hangs up."""

    class Relay(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            answers.append(
                httpx.post(
                    servers.sessions[0].url + self.path, content=body, headers=dict(self.headers), trust_env=False
                )
            )

    answers = []
    with HTTPServer(("127.0.0.1", 0), Relay) as relay:
        production = launch.server(servers.site, cowscore={"SESSION_SERVER": f"http://127.0.0.1:{relay.server_port}"})
        session = production.control.open(agent="trusted")
        host.do("basics/row", session, servers.wsgi)
        threading.Thread(target=relay.handle_request, daemon=True).start()
        assert production.control.finish(session)["status"] == "promoted"
    assert [answer.json() for answer in answers] == [{"closed": True}]


def test_a_script_plants_and_finishes_in_its_own_process_with_autocommit_off_too(servers, planted_task):
    script = (
        "import django, os; django.setup()\n"
        "from cowscore_django import finish_session, open_session, score_session\n"
        "from cowscore_django.transport import remote\n"
        f"session = open_session({planted_task!r})\n"
        "assert not remote.is_needed()\n"
        "django.db.transaction.set_autocommit(False)\n"
        "finish_session(session, 'planted')\n"
        "django.db.transaction.commit()\n"
        "assert f'Process {os.getpid()} saw 7.' in score_session(session).feedback\n"
    )
    done = servers.site.run("-c", script)
    assert done.returncode == 0, done.stderr


def findings(site):
    return {each["name"]: each for each in json.loads(site.cowscore("doctor", "--json").stdout)["checks"]}


def test_doctor_proves_each_server(servers):
    assert findings(servers.site)["server"]["level"] == "ok"


@pytest.mark.slow
def test_a_server_that_is_down_or_is_none_runs_nothing(host, servers, launch):
    down, good = f"http://127.0.0.1:{free_port()}", servers.sessions[0].url
    for urls, why in (
        ([down], "cannot be reached"),
        ([host.server.url], "COWSCORE_SESSIONS_ONLY"),
        ([host.web.url], "outside"),
    ):
        production = launch.server(host.site, cowscore={"SESSION_SERVER": urls})
        tables = host.site.database.checksums()
        refused = host.request("basics/row", host.open(), production)
        assert (refused.status_code, refused.json()["error"]) == (503, "disabled")
        assert why in refused.json()["detail"]
        assert host.site.database.checksums() == tables
    assert host.web.seen[-1] == ("POST", "/_cowscore/forwarded/do/basics/row")  # no view of the host's is there
    assert findings(host.site.variant({"SESSION_SERVER": host.server.url}))["server"]["level"] == "error"

    production = launch.server(host.site, cowscore={"SESSION_SERVER": [down, good]})
    assert {host.do("server/pid", host.open(), production) for _ in range(8)} == {*servers.sessions[0].worker_pids()}
