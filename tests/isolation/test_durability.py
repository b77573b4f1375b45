"""Nothing acknowledged is lost, and an operation is in the journal whole or not at all."""

import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest

from tests.lab import host
from tests.lab.host import Visitor, eventually, held

PAY = "UPDATE lab_account SET balance = balance + 1 WHERE id = {}"
BOTH = (PAY.format(1), PAY.format(2))
BALANCES = "SELECT balance FROM lab_account WHERE id <= 2 ORDER BY id"


def mid_request(database):
    eventually(lambda: database.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))


def assert_whole(visitor, count):
    assert visitor.sql(BALANCES) == [[count], [count]]
    assert [len(op["changes"]) for op in visitor.document()["operations"] if op["changes"]] == [2] * count


@pytest.mark.parametrize("asgi", [False, True])
def test_kill_9_in_the_middle_of_a_request(launch, seeded, unchanged, asgi):
    server = launch.server(seeded, asgi=asgi)
    visitor = Visitor(server)
    with unchanged(seeded.database), ThreadPoolExecutor() as executor:
        visitor.sql(*BOTH)
        request = executor.submit(visitor.post, BOTH[0], "SELECT pg_sleep(1)", BOTH[1])
        mid_request(seeded.database)
        os.kill(server.worker_pids()[0], signal.SIGKILL)
        assert isinstance(request.exception(), httpx.TransportError)
        visitor.sql(*BOTH)
        assert_whole(visitor, 2)


def test_workers_that_are_recycled(launch, seeded):
    visitor = Visitor(launch.server(seeded, options=["--max-requests=3"]))
    for _ in range(5):
        visitor.sql(*BOTH)
    assert_whole(visitor, 5)


def test_a_frozen_worker_loses_the_session_and_cannot_append_when_it_thaws(launch, single):
    server = launch.server(single.site)
    frozen, [pid] = Visitor(server), server.worker_pids()
    other = Visitor(single, frozen.id)
    with ThreadPoolExecutor() as executor:
        request = executor.submit(frozen.post, BOTH[0], "SELECT pg_sleep(0.3)", BOTH[1])
        mid_request(single.site.database)
        os.kill(pid, signal.SIGSTOP)
        try:
            other.sql(*BOTH)
        finally:
            os.kill(pid, signal.SIGCONT)
        assert request.result().headers["X-Cowscore-Error"] == "busy"
    assert_whole(other, 1)


def test_ended_backends_between_and_during_requests(lab):
    visitor, database = Visitor(lab), lab.site.database
    end = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name LIKE 'cowscore-%%'"
    end += " AND datname = current_database()"
    visitor.sql(*BOTH)
    assert database.query(end)
    visitor.sql(*BOTH)
    with ThreadPoolExecutor() as executor:
        request = executor.submit(visitor.post, BOTH[0], "SELECT pg_sleep(0.4)", BOTH[1])
        mid_request(database)
        database.query(end)
        assert request.result().status_code == 200
    assert_whole(visitor, 3)


def test_postgresql_crashes_and_comes_back(launch):
    services = launch.services()
    site = host.create(services.site(services.postgres.create()).variant(settings="tests.lab.settings"))
    visitors = [Visitor(launch.server(site, asgi=asgi)) for asgi in (False, True)]
    for visitor in visitors:
        visitor.sql(*BOTH)
    services.postgres.stop(crash=True)
    with ThreadPoolExecutor() as executor:
        for response in executor.map(lambda visitor: visitor.post(*BOTH), visitors):
            assert (response.status_code, response.json()["error"]) == (503, "busy")
    services.postgres.resume()
    for visitor in visitors:
        visitor.sql(*BOTH)
        assert_whole(visitor, 2)
    assert site.database.query(BALANCES) == [(0,), (0,)]


def test_a_client_that_disconnects(lab):
    visitor = Visitor(lab)
    with suppress(httpx.ReadTimeout):
        visitor.post(BOTH[0], 0.5, BOTH[1], timeout=0.2)
    with socket.create_connection(("127.0.0.1", lab.port)) as cut_short:
        head = f"POST /sql HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Agent-Session-Id: {visitor.id}\r\n"
        head += "Content-Length: 99\r\n\r\n{"
        cut_short.sendall(head.encode())
    visitor.sql(*BOTH)
    count = visitor.sql(BALANCES)[0][0]
    assert count in (1, 2)  # ASGI cancels the request, and WSGI lets it finish
    assert_whole(visitor, count)
    assert {operation["status_code"] for operation in visitor.document()["operations"]} == {200}


def test_requests_of_one_session_at_once_take_turns(lab):
    visitor = Visitor(lab)
    with ThreadPoolExecutor(6) as executor:
        seen = list(executor.map(lambda _: visitor.sql(BOTH[0], 0.01, BOTH[1], BALANCES), range(18)))
    assert sorted(seen) == [[[n], [n]] for n in range(1, 19)]
    assert_whole(visitor, 18)


def test_a_request_longer_than_its_lease_keeps_its_turn(single):
    visitor = Visitor(single)
    with ThreadPoolExecutor() as executor:
        slow = executor.submit(visitor.post, BOTH[0], 4.5, BOTH[1])
        eventually(
            lambda: single.site.database.query(
                "SELECT 1 FROM cowscore_session WHERE lease IS NOT NULL AND id = %s", [visitor.id]
            )
        )
        assert visitor.sql(BALANCES) == [[1], [1]]
        assert slow.result().status_code == 200


def test_finishing_lets_go(lab):
    visitor = Visitor(lab)
    visitor.let_go()
    visitor.sql(*BOTH)
    lab.control.finish(visitor.id)
    assert eventually(lambda: not held(lab.site.database), seconds=5)
