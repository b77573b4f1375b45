import contextlib
import gzip
import json
import socket
import threading
from http.client import HTTPConnection

import pytest

from cowscore_django.runs.proxy import upstream
from cowscore_django.runs.proxy.server import TrialProxy
from cowscore_django.transport import retry
from cowscore_django.transport.target import Target
from devtools.services.processes import wait_until
from tests.runs.mocks import in_turn

SESSION = "11111111-1111-4111-8111-111111111111"
OTHER = "22222222-2222-4222-8222-222222222222"
ECHO = {"X-Agent-Session-Id": SESSION}
OK = (200, ECHO, {})
BUSY = (503, {"X-Cowscore-Error": "busy", "Retry-After": "1"}, {"error": "busy", "detail": "Try again."})


@pytest.fixture
def forward():
    with contextlib.ExitStack() as started:
        yield lambda url: started.enter_context(
            TrialProxy(Target.parse(url, ["Authorization: Token ours"]), SESSION, 30)
        )


def send(proxy, method, path, body=None, headers=None):
    with contextlib.closing(HTTPConnection(*proxy.server_address)) as connection:
        connection.request(method, path, body, headers or {})
        response = connection.getresponse()
        return response, response.read()


def test_the_session_and_credentials_are_ours_whatever_the_agent_sends(mock, forward):
    host = mock(in_turn(OK))
    headers = {
        "X-Agent-Session-Id": OTHER,
        "x_agent_session_id": "",
        "Connection": "X-Agent-Session-Id",
        "authorization": "Token its-own",
        "Host": "elsewhere.invalid",
        "X-Forwarded-Host": "elsewhere.invalid",
        "X-Cowscore-Mask": "",
        "Cookie": "cowscore_session=x; theme=dark",
        "X-Operation-Id": "step 1",
    }
    send(forward(host.url), "GET", "/api/a%20b/?q=%2F", headers=headers)
    [seen] = host.seen
    assert seen.path == "/api/a%20b/?q=%2F"
    assert sorted(seen.headers.items()) == [
        ("Accept-Encoding", "identity"),
        ("Authorization", "Token ours"),
        ("Cookie", "theme=dark"),
        ("Host", host.netloc),
        ("X-Agent-Session-Id", SESSION),
        ("X-Cowscore-Mask", "Authorization"),
        ("X-Operation-Id", "step 1"),
    ]


@pytest.mark.parametrize(
    ("method", "path", "status"),
    [
        ("POST", "/_cowscore/api/sessions", 403),
        ("POST", "/%5Fcowscore/api/sessions", 403),
        ("POST", "//./_cowscore/api/sessions", 403),
        ("POST", f"/_cowscore/s/{OTHER}/api/issues/", 403),
        ("POST", "/api/%2e%2e/_cowscore/api/sessions", 400),
        ("GET", "{other}/", 403),
        ("CONNECT", "{other_netloc}", 403),
        ("TRACE", "/", 400),
    ],
)
def test_ways_out_are_refused_and_reach_nobody(mock, forward, method, path, status):
    host, other = mock(in_turn(OK)), mock(in_turn(OK))
    proxy = forward(host.url)
    response, _ = send(proxy, method, path.format(other=other.url, other_netloc=other.netloc))
    assert (response.status, host.seen, other.seen, proxy.upstream.fault) == (status, [], [], "")


@pytest.mark.parametrize("packed", [False, True])
def test_links_and_redirects_come_back_to_the_proxy(mock, forward, packed):
    def answer(seen):
        links = {"next": f"{host.url}/api/?page=2", "tls": f"https://{host.netloc}/x", "other": f"{host.url}1/"}
        body = json.dumps(links).replace("/api/", r"\/api\/").encode()
        headers = {**ECHO, "Content-Type": "application/json", "Location": f"{host.url}/new/"}
        headers["Set-Cookie"] = "a=b; Domain=host.invalid; Secure; HttpOnly"
        return (302, {**headers, "Content-Encoding": "gzip"}, gzip.compress(body)) if packed else (302, headers, body)

    host = mock(answer)
    proxy = forward(host.url)
    response, body = send(proxy, "GET", "/")
    assert response.headers["Location"] == f"{proxy.url}/new/"
    assert response.headers["Set-Cookie"] == "a=b; HttpOnly"
    url = proxy.url
    assert json.loads(body) == {"next": f"{url}/api/?page=2", "tls": f"{url}/x", "other": f"{host.url}1/"}


def test_the_trials_address_is_never_written_to_the_host(mock, forward):
    host = mock(in_turn(OK))
    proxy = forward(host.url)
    headers = {"Content-Type": "application/json", "Origin": proxy.url}
    send(proxy, "POST", "/", json.dumps({"see": f"{proxy.url}/issues/7/"}), headers)
    assert (host.seen[0].json, host.seen[0].headers["Origin"]) == ({"see": f"{host.url}/issues/7/"}, host.url)


def test_a_base_path_is_added_once(mock, forward):
    host = mock(in_turn(OK))
    proxy = forward(f"{host.url}/app/")
    for path in ("/issues/", "/app/issues/", "/apples/", "/_cowscore/api/sessions"):
        send(proxy, "GET", path)
    assert [seen.path for seen in host.seen] == ["/app/issues/", "/app/issues/", "/app/apples/"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Content-Type": "application/octet-stream"},
        {"Content-Type": "text/plain", "Content-Disposition": 'attachment; filename="a.txt"'},
        {"Content-Type": "application/json", "Content-Encoding": "br"},
    ],
)
def test_files_and_unknown_encodings_pass_byte_for_byte(mock, forward, headers):
    host = mock(lambda seen: (200, ECHO | headers, seen.body))
    proxy = forward(host.url)
    data = bytes(range(256)) * 2000 + f"{host.url}/ {proxy.url}/".encode()
    _, body = send(proxy, "PUT", "/", iter([data[:999], data[999:]]), headers)  # chunked
    assert body == host.seen[0].body == data


def test_one_connection_carries_many_requests_of_any_charset(mock, forward):
    host = mock(lambda seen: (200, {**ECHO, "Content-Type": "text/plain; charset=latin-1"}, b"caf\xe9"))
    with contextlib.closing(HTTPConnection(*forward(host.url).server_address)) as connection:
        for method, expected in [("GET", b"caf\xe9"), ("HEAD", b""), ("DELETE", b"caf\xe9")]:
            connection.request(method, "/")
            assert connection.getresponse().read() == expected


@pytest.mark.parametrize(("length", "status"), [("999999999999", 413), ("-1", 400), ("many", 400)])
def test_a_bad_length_is_refused_unread(mock, forward, length, status):
    host = mock(in_turn(OK))
    response, _ = send(forward(host.url), "POST", "/", headers={"Content-Length": length})
    assert (response.status, host.seen) == (status, [])


def test_odd_paths_and_headers_pass_unchanged_and_the_proxy_keeps_no_cookie(mock, forward):
    cookies = {"Set-Cookie": "a=1", "set-cookie": "b=2", "Location": "http://[not a url", "X-Name": "caf\xe9"}
    host = mock(in_turn((302, ECHO | cookies, b"")))
    proxy = forward(host.url)
    path = '/a/./b//{c}|%zz?q="<x>"&r=%2f#s'
    for _ in range(2):
        response, _ = send(proxy, "DELETE", path, headers={"x-NAME": "caf\xe9 ", "X-Name": "", "Cookie": ""})
        assert [header for header in response.getheaders() if header[0] in cookies] == list(cookies.items())
    seen = host.seen[1]
    assert (seen.path, seen.headers["Content-Length"], seen.headers.get_all("Cookie")) == (path, "0", [""])
    assert [header for header in seen.headers.items() if header[0].lower() == "x-name"] == [
        ("x-NAME", "caf\xe9"),
        ("X-Name", ""),
    ]


def test_a_header_that_is_not_http_is_the_agents_mistake(mock, forward):
    host = mock(in_turn(OK))
    proxy = forward(host.url)
    response, _ = send(proxy, "GET", "/", headers={"X(a)": "b"})
    assert (response.status, host.seen, proxy.upstream.fault) == (400, [], "")


def test_the_agent_sees_the_hosts_rate_limit(mock, forward):
    host = mock(in_turn((429, {**ECHO, "Retry-After": "0"}, {}), OK))
    assert send(forward(host.url), "GET", "/")[0].status == 429


def test_busy_is_retried_unseen_and_its_time_excused(mock, forward):
    host = mock(in_turn(BUSY, BUSY, OK))
    proxy = forward(host.url)
    response, _ = send(proxy, "POST", "/", b"same")
    assert (response.status, proxy.upstream.fault) == (200, "")
    assert [seen.body for seen in host.seen] == [b"same"] * 3
    assert proxy.upstream.waited > 0


def test_a_request_that_the_agent_gave_up_on_is_not_sent_again(mock, forward):
    gone = threading.Event()
    host = mock(lambda seen: gone.wait(30) and BUSY)
    proxy = forward(host.url)
    with socket.create_connection(proxy.server_address) as client:
        client.sendall(b"POST / HTTP/1.1\r\n\r\n")
        wait_until(lambda: host.seen, "the request")
    gone.set()
    assert "busy" in wait_until(lambda: proxy.upstream.fault, "the fault")
    assert len(host.seen) == 1


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        (BUSY, "stayed busy"),
        (None, "did not answer"),
        ((200, {**ECHO, "Content-Length": 99}, b"cut"), "did not answer"),
        ((502, {}, b"Bad Gateway"), "in front of the host"),
        ((409, {**ECHO, "X-Cowscore-Error": "conflict"}, {"detail": "Row 7 is gone."}), "Row 7 is gone."),
        ((500, ECHO, b"the host's own bug"), ""),
        ((403, {**ECHO, "X-Cowscore-Error": "rejected"}, {}), ""),
        ((413, {**ECHO, "X-Cowscore-Error": "over_limit"}, {}), ""),
        ((413, {}, b"too large for the proxy"), ""),
    ],
)
def test_whose_fault(mock, forward, monkeypatch, answer, fault):
    monkeypatch.setattr(retry, "BUSY_SECONDS", 0)
    proxy = forward(mock(in_turn(answer)).url)
    send(proxy, "POST", "/")
    assert fault in proxy.upstream.fault
    assert bool(fault) == bool(proxy.upstream.fault)


def test_nothing_more_is_sent_after_a_write_outside_the_session(mock, forward):
    host = mock(in_turn((201, {}, {})))
    proxy = forward(host.url)
    statuses = [send(proxy, "POST", "/")[0].status for _ in range(2)]
    assert (statuses, len(host.seen)) == ([201, 502], 1)
    assert proxy.upstream.fault.startswith(upstream.ESCAPED)


def test_it_ends_with_the_trial_open_connections_too(mock):
    host = mock(in_turn(OK))
    with TrialProxy(Target.parse(host.url), SESSION, 30) as proxy:
        kept = HTTPConnection(*proxy.server_address)
        kept.request("GET", "/")
        kept.getresponse().read()
    with contextlib.closing(kept):
        assert kept.sock.recv(1) == b""
    assert proxy.socket.fileno() == -1
