"""Where the time of a request in a session goes, from PostgreSQL's log of each statement's duration."""

import re
import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from benchmarks.client import Client
from benchmarks.measures.requests import REQUESTS, Request, change_many, read, write_one_row
from benchmarks.stage import OURS, PLAIN, Stage
from benchmarks.timing import Finding, duration, interleave

BESIDE = r"cowscore_blockers|^ROLLBACK; |^$"  # the watcher's, on another thread
PARTS = {  # the first that matches
    "lease": r"SET lease = \$2",
    "append": r"INSERT INTO cowscore_operation",
    "read the journal": r"cowscore_checkpoint",
    "rebuild the rows": r"jsonb_array_elements|cowscore_apply",
    "capture": r"cowscore_entries",
    "transaction": r"cowscore",
    "the host's SQL": r"",
}
FLOOR = {"an empty round trip": "SELECT", "a commit of one empty row": "INSERT INTO commits DEFAULT VALUES"}


def profile(stage: Stage) -> Iterator[Finding]:
    """Milliseconds in a request, logging included. The rest is Python (the host's too), round trips and commits."""
    site, calls = stage.site(OURS, stage.sizes.small), stage.sizes.of(100)
    with stage.logging(site):
        servers = [stage.serve(OURS), stage.serve(OURS)]
        for how, workers in (("held", servers[:1]), ("moving", servers)):
            for what in ("read", "one-row write"):
                session = workers[-1].opened()
                write_one_row(session, -1) if how == "held" else change_many(session, 100)
                yield _parts(stage, f"{how}, {what}", REQUESTS[what], [session.on(w) for w in workers], calls)
                session.finish()

    yield from _floor(stage.serve(PLAIN), calls)


def _floor(plain: Client, calls: int) -> Iterator[Finding]:
    """Each statement follows a request, as ours do. In a tight loop, on warm caches, it would take far less."""
    with plain.server.site.database.connect() as connection:
        connection.execute("CREATE TABLE commits ()")

        def send(statement: str, n: int) -> None:
            connection.execute(statement, prepare=True)

        for what, statement in FLOOR.items():
            [times] = interleave({what: partial(send, statement)}, calls, 1, partial(read, plain, 0)).values()
            yield Finding(what, duration(times))
        connection.execute("DROP TABLE commits")


def _parts(stage: Stage, what: str, request: Request, clients: list[Client], calls: int) -> Finding:
    wholes, spent = [], defaultdict[str, float](float)

    def run(first: int) -> None:
        started = time.perf_counter()
        for n in range(first, first + calls):
            request(clients[n % len(clients)], n)
        wholes.append((time.perf_counter() - started) / calls)

    run(0)  # to warm up
    for seconds, _, sql in stage.logged(partial(run, calls)):
        if not re.search(BESIDE, sql):
            spent[next(name for name, pattern in PARTS.items() if re.search(pattern, sql))] += seconds / calls
    parts = {name: spent[name] for name in PARTS if name in spent} | {"the rest": wholes[1] - sum(spent.values())}
    return Finding(what, duration(wholes[1:]), detail=", ".join(f"{name} {1000 * s:.2f}" for name, s in parts.items()))
