"""evalsite's API through gunicorn, with and without cowscore."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from benchmarks.client import Client
from benchmarks.stage import OURS, PLAIN, Stage
from benchmarks.timing import Finding, expect, interleave, ratio

Request = Callable[[Client, int], Any]
CHANGED = list(range(101, 201))  # issues


def read(client: Client, n: int) -> Any:
    issue = client.send("GET", f"/api/issues/{CHANGED[n % 100]}/")
    expect(issue["id"], CHANGED[n % 100], "the issue")
    return issue["title"]


def write_one_row(client: Client, n: int) -> Any:
    comment = client.send("PATCH", "/api/comments/1/", {"body": f"Draft {n}"})
    expect(comment["body"], f"Draft {n}", "the comment")


def write_with_task(client: Client, n: int) -> Any:
    """The task adds a row of history. A session runs it within the request; plain Django only queues it."""
    issue = client.send("PATCH", f"/api/issues/{CHANGED[n % 100]}/", {"description": f"Draft {n}"})
    expect(issue["description"], f"Draft {n}", "the issue")


REQUESTS: dict[str, Request] = {"read": read, "one-row write": write_one_row, "write with a task": write_with_task}


def outside(stage: Stage) -> Iterator[Finding]:
    """Requests that name no session, with cowscore / without. Plain against a second plain server is the noise."""
    sizes = stage.sizes
    clients = {OURS: stage.serve(OURS), PLAIN: stage.serve(PLAIN), "twin": stage.serve(PLAIN)}
    clients["forwards"] = stage.serve_through(1)[0]
    for name in (OURS, "forwards"):
        read(session := clients[name].opened(), 0)  # the gate goes in at a process's first operation
        session.finish()
    for what in ("read", "one-row write"):
        contenders = {name: partial(REQUESTS[what], client) for name, client in clients.items()}
        times = interleave(contenders, sizes.of(30), sizes.of(25), warm_up=sizes.of(50))
        yield ratio(what, times[OURS], times[PLAIN], at_most=1.01)
        yield ratio(f"{what}, on a worker that forwards", times["forwards"], times[PLAIN], at_most=1.01)
        yield ratio(f"{what}, plain / plain", times["twin"], times[PLAIN])

    batches = sizes.of(100)

    def bulk_update(client: Client, n: int) -> None:
        expect(client.do("update_batches", n=n % 10 * batches, batches=batches), 100 * batches, "rows updated")

    # Several in a round, because every second one has to wait for a new file of WAL.
    contenders = {name: partial(bulk_update, clients[name]) for name in (OURS, PLAIN)}
    times = interleave(contenders, sizes.of(9), calls=6, warm_up=10)
    yield ratio(f"update of {100 * batches:,} rows", times[OURS], times[PLAIN], at_most=1.05)

    with stage.logging(*(clients[name].server.site for name in (OURS, PLAIN))):
        stage.stop_servers()  # or the first one's watcher could be counted
        ours, plain = (_statements(stage, stage.serve(name)) for name in (OURS, PLAIN))
    expect(plain > 0, True, "statements in PostgreSQL's log")
    yield Finding("added queries", str(ours - plain), detail=f"{ours} / {plain}", target="0", met=ours == plain)
    for name in (OURS, PLAIN):
        clients[name].server.site.database.query("VACUUM host_item")


def _statements(stage: Stage, client: Client) -> int:
    read(client, 0)
    return stage.statements(lambda: [request(client, 1) for request in REQUESTS.values()])


def held(stage: Stage) -> Iterator[Finding]:
    """In a session that stays on one worker and has changed a row / plain."""
    for rows in sorted({stage.sizes.small, stage.sizes.large}):
        ours, plain = [stage.serve(OURS, rows)], [stage.serve(PLAIN, rows)]
        for what, target in (("read", 1.12), ("one-row write", 1.3), ("write with a task", None)):
            yield _in_session(stage, f"{what}, {rows:,} rows", REQUESTS[what], ours, plain, target, changed=1)
        stage.stop_servers()


def moving(stage: Stage) -> Iterator[Finding]:
    """In a session that has changed 100 rows, with every request on the other of two workers / plain on two."""
    ours, plain = ([stage.serve(name), stage.serve(name)] for name in (OURS, PLAIN))
    for what, target in (("read", 2), ("one-row write", 2), ("write with a task", None)):
        yield _in_session(stage, what, REQUESTS[what], ours, plain, target, changed=100)


def cheap(stage: Stage) -> Iterator[Finding]:
    """A view that only reads one row, in a session that has changed nothing / plain."""
    ours, plain, inside = stage.serve(OURS), stage.serve(PLAIN), list[Client]()

    def start() -> None:
        if inside:
            inside[0].finish()
        inside[:] = [ours.opened()]

    contenders = {OURS: lambda n: inside[0].do("read_one", n=n)[0], PLAIN: lambda n: plain.do("read_one", n=n)[0]}
    calls = stage.sizes.of(100)
    times = interleave(contenders, stage.sizes.of(10), calls, start, warm_up=calls)
    expect(_counts(inside[0]), (calls, 0), "the session's operations and changes")
    inside[0].finish()
    yield ratio("read a row by key", times[OURS], times[PLAIN], at_most=1.6)


def forwarded(stage: Stage) -> Iterator[Finding]:
    """As `moving`, but the two workers forward to two session servers."""
    ours, plain = stage.serve_through(2), [stage.serve(PLAIN), stage.serve(PLAIN)]
    for what, target in (("read", None), ("one-row write", 1.8)):
        yield _in_session(stage, what, REQUESTS[what], ours, plain, target, changed=100)

    database, batches, calls = ours[0].server.site.database, stage.sizes.of(90), stage.sizes.of(200)
    session = ours[0].opened()
    expect(session.do("update_batches", n=0, batches=batches), 100 * batches, "rows updated")
    stock = ours[0].do("read_one", n=1)[1]
    [(start,)] = database.query("SELECT pg_current_wal_insert_lsn()")
    for n in range(calls):
        expect(session.on(ours[n % 2]).do("read_one", n=1)[1], stock + 1, "the session's own change")
    [(written,)] = database.query("SELECT pg_current_wal_insert_lsn() - %s::pg_lsn", [start])
    session.finish()
    each, what = written / calls / 1000, f"WAL for a read in a session of {100 * batches:,} rows"
    yield Finding(what, f"{each:.1f} kB", detail=f"mean of {calls}", target="< 10 kB", met=each < 10)


def _in_session(
    stage: Stage,
    what: str,
    request: Request,
    ours: list[Client],
    plain: list[Client],
    target: float | None,
    changed: int,
) -> Finding:
    """Each round is a new session."""
    database, calls = ours[0].server.site.database, stage.sizes.of(50)
    inside: list[Client] = []
    production = "SELECT body FROM tracker_comment WHERE id = 1 UNION ALL SELECT count(*)::text FROM tracker_activity"
    before = database.query(production)

    def start() -> None:
        if inside:
            end()
        session = ours[-1].opened()
        inside[:] = [session.on(client) for client in ours]
        if changed == 1:
            write_one_row(session, -1)
        else:
            change_many(session, changed)
        expect(_counts(session), (1, changed), "the session's operations and changes")

    def end() -> None:
        for client in inside:
            if changed > 1:
                expect(client.send("GET", f"/api/issues/{CHANGED[0]}/")["estimate"], 77, "the session's own change")
        operations, changes = _counts(inside[0])
        expect((operations > calls, changes > changed), (True, request is not read), "the journal's growth")
        inside[0].finish()

    contenders = {
        OURS: lambda n: request(inside[n % len(inside)], n),
        PLAIN: lambda n: request(plain[n % len(plain)], n),
    }
    times = interleave(contenders, stage.sizes.of(10), calls, start, warm_up=calls)
    end()
    expect(database.query(production), before, "production")
    return ratio(what, times[OURS], times[PLAIN], at_most=target)


def change_many(client: Client, rows: int) -> None:
    """Half of the rows are issues, and half their history."""
    client.send("POST", "/api/issues/bulk-update/", {"ids": CHANGED[: rows // 2], "estimate": 77})


def _counts(client: Client) -> tuple[Any, ...]:
    counts = "SELECT operation_count, change_count FROM cowscore_session WHERE id = %s"
    return client.server.site.database.query(counts, [client.session])[0]
