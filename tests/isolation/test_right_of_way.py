"""Production gets through. Its own `lock_timeout` is the judge: a statement that a session held up for long fails."""

import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from cowscore_django.isolation.contention import watcher
from tests.lab.host import Visitor, eventually, held

PAY = "UPDATE lab_account SET balance = balance + 1 WHERE id = {}"
RENAME = "UPDATE lab_account SET name = '{}' WHERE id = {}"
ACCOUNT = "SELECT name, balance FROM lab_account WHERE id = {}"


@pytest.fixture
def production(seeded):
    with seeded.database.connect() as connection:
        connection.execute("SET lock_timeout = '3s'")
        yield connection


@pytest.fixture
def background():
    with ThreadPoolExecutor(16) as executor:
        yield executor.submit


def holding(visitor, statement):
    """A process holds nothing for a while after production has had to wait for it."""
    eventually(lambda: (visitor.sql(statement), held(visitor.server.site.database))[1])


def waiting(database):
    return database.query("SELECT count(*) FROM pg_locks WHERE NOT granted")[0][0]


def test_an_idle_session_gives_way_and_then_sees_both_writes(lab, production):
    visitor = Visitor(lab)
    holding(visitor, RENAME.format("mine", 1))
    production.execute(PAY.format(1))
    assert visitor.sql(ACCOUNT.format(1)) == [["mine", 1]]
    assert production.execute(ACCOUNT.format(1)).fetchall() == [("account 1", 1)]


@pytest.mark.parametrize("pause", [0.8, "SELECT pg_sleep(0.8)"])
def test_a_busy_session_is_cut_off_and_run_again(lab, production, background, pause):
    visitor = Visitor(lab)
    request = background(visitor.post, PAY.format(2), pause, ACCOUNT.format(2))
    eventually(lambda: production.execute("SELECT xmax::text <> '0' FROM lab_account WHERE id = 2").fetchone()[0])
    production.execute("UPDATE lab_account SET balance = 100 WHERE id = 2")
    assert request.result().json()["result"][-1] == [["account 2", 101]]
    assert len(visitor.changes()) == 1
    assert "give way" not in lab.log


def test_a_stray_cancel_runs_the_request_again_but_the_hosts_time_out_stands(lab, background):
    visitor = Visitor(lab)
    cancel = "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE wait_event = 'PgSleep' AND pid = ANY (%s)"
    request = background(visitor.sql, PAY.format(2), "SELECT pg_sleep(1)", ACCOUNT.format(2))
    eventually(lambda: lab.site.database.query(cancel, [held(lab.site.database)]))
    assert request.result() == [["account 2", 1]]
    timed_out = visitor.post("SET LOCAL statement_timeout = 50", "SELECT pg_sleep(1)", atomic=True)
    assert timed_out.json()["result"] == ["OperationalError", "57014"]


def test_production_waits_first_and_the_session_closes_the_cycle(lab, production, background):
    visitor = Visitor(lab)
    with production.transaction():
        production.execute(PAY.format(4))
        request = background(visitor.post, RENAME.format("a", 3), 0.02, RENAME.format("b", 4), atomic=True)
        eventually(lambda: waiting(lab.site.database) or held(lab.site.database))
        production.execute(PAY.format(3))
    assert request.result().status_code == 200
    assert visitor.sql("SELECT name, balance FROM lab_account WHERE id IN (3, 4) ORDER BY id") == [["a", 1], ["b", 1]]


def test_an_advisory_lock_is_given_up(single, production):
    holding(Visitor(single), f"SELECT pg_advisory_xact_lock(7), pg_advisory_lock(8); {RENAME.format('mine', 1)}")
    assert production.execute("SELECT pg_advisory_xact_lock(7), pg_advisory_xact_lock(8)").rowcount == 1


@pytest.mark.parametrize("busy", [False, True])
def test_a_frozen_worker_holds_nobody_up_even_with_no_other_watcher(launch, seeded, production, background, busy):
    server = launch.server(seeded)
    visitor, [pid] = Visitor(server), server.worker_pids()
    holding(visitor, RENAME.format("mine", 1))
    request = background(visitor.post, PAY.format(5), 0.5) if busy else None
    eventually(
        lambda: not busy or production.execute("SELECT xmax::text <> '0' FROM lab_account WHERE id = 5").fetchone()[0]
    )
    os.kill(pid, signal.SIGSTOP)
    try:
        eventually(lambda: not held(seeded.database), seconds=5)  # nobody waits, so this is PostgreSQL's own doing
        production.execute(PAY.format(1))
    finally:
        os.kill(pid, signal.SIGCONT)
    assert not request or request.result().status_code == 200
    assert visitor.sql(ACCOUNT.format(1)) == [["mine", 1]]
    assert visitor.sql(ACCOUNT.format(5)) == [["account 5", int(busy)]]


def test_another_process_ends_a_frozen_workers_running_statement(launch, single, production, background):
    Visitor(single).sql("SELECT 1")  # starts its watcher
    time.sleep(watcher._DOZE_AFTER)  # which is then at its slowest
    server = launch.server(single.site)
    visitor, [pid] = Visitor(server), server.worker_pids()
    background(visitor.post, PAY.format(6), "SELECT pg_sleep(60)")
    eventually(lambda: single.site.database.query("SELECT 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'"))
    os.kill(pid, signal.SIGSTOP)
    try:
        assert production.execute(PAY.format(6)).rowcount == 1
    finally:
        os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize(
    ("statement", "undo"),
    [
        ("ALTER TABLE lab_account ADD extra int DEFAULT 3", "ALTER TABLE lab_account DROP extra"),
        ("ALTER TABLE lab_account ALTER name TYPE varchar(80)", "ALTER TABLE lab_account ALTER name TYPE text"),
        ("CREATE INDEX CONCURRENTLY by_name ON lab_account (name)", "DROP INDEX by_name"),
        ("VACUUM FULL lab_account", "VACUUM lab_account"),
    ],
)
def test_maintenance_gets_through_and_the_session_goes_on(single, production, statement, undo):
    visitor = Visitor(single)
    holding(visitor, RENAME.format("mine", 1))
    production.execute(statement)
    try:
        assert visitor.sql(PAY.format(1), ACCOUNT.format(1)) == [["mine", 1]]
        assert visitor.changes()[-1]["after"] == {"balance": 1}
    finally:
        production.execute(undo)


def test_a_transaction_is_let_go_at_its_age_so_vacuum_can_work(launch, seeded, production):
    visitor = Visitor(launch.server(seeded, cowscore={"HOLD_SECONDS": 0.5}))
    holding(visitor, RENAME.format("mine", 1))
    eventually(lambda: not held(seeded.database), seconds=5)
    assert visitor.sql(ACCOUNT.format(1)) == [["mine", 0]]


def test_nothing_is_held_for_reads_or_once_the_subtransaction_cache_is_full(single):
    database, visitor = single.site.database, Visitor(single)
    visitor.let_go()
    visitor.sql("SELECT 1")
    assert not held(database)
    holding(visitor, PAY.format(1))
    visitor.sql(*[PAY.format(2)] * 1500)
    assert not held(database)
    transactions = {visitor.sql(PAY.format(3), "SELECT txid_current()")[0][0] for _ in range(70)}
    assert 2 <= len(transactions) < 70
    assert visitor.sql("SELECT balance FROM lab_account WHERE id IN (2, 3) ORDER BY id") == [[1500], [70]]


def test_a_lock_that_production_keeps_is_busy_and_nothing_is_kept(seeded, production):
    script = (
        "import django; django.setup()\n"
        "from django.test import Client\n"
        "from cowscore_django import open_session\n"
        "from cowscore_django.isolation.contention import retry\n"
        "retry._SECONDS = 0.3\n"
        "session = open_session()\n"
        f"steps = {[PAY.format(1), PAY.format(2)]}\n"
        "client = Client(headers={'X-Agent-Session-Id': str(session.pk), 'Host': '127.0.0.1'})\n"
        "response = client.post('/sql', {'steps': steps}, 'application/json')\n"
        "print(response.status_code, response['X-Cowscore-Error'], response['Retry-After'], session.operations.count())"
    )
    with production.transaction():
        production.execute(PAY.format(2))
        assert seeded.run("-c", script, check=True).stdout.split() == ["503", "busy", "1", "0"]


def test_nowait_does_not_trip_over_another_sessions_lock(single):
    holding(Visitor(single), RENAME.format("theirs", 1))
    assert Visitor(single).sql("SELECT name FROM lab_account WHERE id = 1 FOR UPDATE NOWAIT") == [["account 1"]]


def test_forty_sessions_on_the_same_rows_stay_under_the_cap(launch, seeded, production, background):
    server = launch.server(seeded, cowscore={"POOL_SIZE": 3}, workers=2, options=["--threads=6"])
    count = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'cowscore-session' AND backend_start > %s"
    [(started,)] = production.execute("SELECT now()")

    def work(number):
        visitor = Visitor(server)
        for _ in range(3):
            visitor.sql(RENAME.format(number, 1), "UPDATE lab_account SET last_seen = last_seen + 1 WHERE id = 2")
        return visitor.sql("SELECT name, last_seen FROM lab_account WHERE id <= 2 ORDER BY id")

    requests, most = [background(work, number) for number in range(40)], 0
    while not all(request.done() for request in requests):
        production.execute(PAY.format(1))
        most = max(most, production.execute(count, [started]).fetchone()[0])
        time.sleep(0.05)
    assert [request.result() for request in requests] == [[[str(n), 0], ["account 2", 3]] for n in range(40)]
    assert 0 < most <= 2 * 3


def test_the_judge_can_fail(seeded, production):
    """Behind a bare open transaction, the same write of production's does time out."""
    with seeded.database.connect() as bare, bare.transaction():
        bare.execute(PAY.format(1))
        production.execute("SET lock_timeout = '50ms'")
        with pytest.raises(psycopg.errors.LockNotAvailable):
            production.execute(PAY.format(1))
