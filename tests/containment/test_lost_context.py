"""Work that loses its context joins the session or is refused, and nothing of a session stays in memory."""

import httpx
import pytest

from devtools.services import wait_until


def texts(host):
    return [text for (text,) in host.site.database.query("SELECT text FROM host_note")]


def assert_joined(host, session):
    [operation] = host.server.control.get(session)["operations"]
    assert [change["after"]["text"] for change in operation["changes"]] == ["late"]
    assert [(effect["kind"], effect["state"]) for effect in operation["effects"]] == [("email", "held")]


@pytest.mark.parametrize("stunt", ["future", "pool", "closer", "close_method"])
def test_callbacks_and_closers_join_the_session(host, stunt):
    assert_joined(host, host.contained(f"lost/{stunt}", "mail"))


@pytest.fixture(scope="module")
def gevent_server(host, module_launch):
    return module_launch.server(host.site, options=["--worker-class=gevent"])


@pytest.mark.parametrize("stunt", ["greenlet", "link", "thread", "future"])
def test_under_gevent(host, gevent_server, stunt):
    assert_joined(host, host.contained(f"lost/{stunt}", "mail", gevent_server))


def test_a_flusher_that_a_session_started_goes_on_to_serve_production(host):
    session = host.open()
    with host.untouched():
        host.do("lost/buffered", session, text="the session's")
    host.do("lost/buffered", text="production's")
    wait_until(lambda: "production's" in texts(host), "production's write")
    assert "the session's" not in texts(host)

    host.do("lost/slow_job", session)  # but a loop that was given the request's data is not freed
    wait_until(lambda: "Unsupported" in texts(host), "the refusal")
    assert "a slow job" not in texts(host)


def test_djangos_own_caches_keep_nothing(host):
    session = host.open()
    assert host.do("lost/site") == "example.com"
    assert host.do("lost/site", session, domain="agent.example") == host.do("lost/site", session) == "agent.example"
    assert host.do("lost/site") == "example.com"
    assert host.do("lost/content_type", session, create=1) is True
    assert host.do("lost/content_type") is False


def test_a_silent_event_stream_ends_when_its_client_leaves(host):
    client = host.server.client(user=None, session=(session := host.open()))
    assert client.post("/do/lost/events?silence=0.3").text == "data: hello\n\ndata: goodbye\n\n"
    with pytest.raises(httpx.ReadTimeout):
        client.post("/do/lost/events?silence=600", timeout=0.5)
    operations = host.server.control.finish(session)["operations"]
    assert [(each["status_code"], len(each["changes"])) for each in operations] == [(200, 1), (413, 0)]


def test_an_operation_that_is_not_isolated_never_starts(host):
    script = """
import django
from django.db.utils import ConnectionHandler
original = ConnectionHandler.__getitem__
django.setup()
ConnectionHandler.__getitem__ = original
from cowscore_django import open_session, operation
with operation(open_session()):
    print("started")
"""
    done = host.site.run("-c", script)
    assert done.stdout == ""
    assert "Queries would not reach the session" in done.stderr
