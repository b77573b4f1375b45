"""Scoring against a reference, from reading the database to the scores of each operation."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from benchmarks.client import Client
from benchmarks.measures.memory import megabytes
from benchmarks.measures.tasks import load
from benchmarks.stage import OURS, Stage
from benchmarks.timing import Finding, duration, expect, interleave, ratio

PEER = "agent-cow"  # agent-cow-postgresql has the same matching and scores


@dataclass(frozen=True)
class Recorded:
    reference: str | None
    session: str | None
    operations: int
    rows: int


def record(stage: Stage, contender: str, operations: int, rows_each: int) -> Recorded:
    """
    A reference, and an agent that does the same in the opposite order and slips in every fifth operation. Their
    requests are not kept, so the journals are what is scored, as with the peer.
    """

    def make() -> Recorded:
        client, slug, ids = stage.serve(contender, RERUN=False), f"steps-{operations}-{rows_each}", []
        if contender == OURS:
            load(client, slug)
        for role, order in (("reference", 1), ("agent", -1)):
            session = client.opened(task=slug, role=role)
            for n in range(operations)[::order]:
                slip = role == "agent" and n % 5 == 0
                expect(session.do("step", n=n, rows=rows_each, slip=slip), rows_each, "rows written")
            if contender == OURS:
                session.finish()
            ids.append(session.session)
        client.server.stop()
        return Recorded(ids[0], ids[1], operations, operations * rows_each)

    recorded: Recorded = stage.once((contender, operations, rows_each), make)
    return recorded


def score(client: Client, recorded: Recorded, n: int = 0, store: bool = True) -> None:
    found = client.do("score", reference=recorded.reference, session=recorded.session, store=store)
    expect(found, {"paired": recorded.rows, "operations": recorded.operations}, "the score")


def against_the_peer(stage: Stage) -> Iterator[Finding]:
    """Scoring 20 operations that create 60 rows of 20 columns and edit 60: agent-cow / cowscore."""
    names, operations = [OURS, *({PEER} & set(stage.peers))], stage.sizes.of(20)
    contenders = {name: partial(score, stage.serve(name), record(stage, name, operations, 6)) for name in names}
    contenders["unstored"] = partial(contenders[OURS], store=False)
    contenders[OURS](0)  # imports
    times = interleave(contenders, 2, warm_up=0)
    for name, what in (("unstored", "the scores, as the peer returns them"), (OURS, "with our row comparison, stored")):
        if PEER in times:
            yield ratio(what, times[PEER], times[name], at_least=250)
        else:
            yield Finding(what, duration(times[name]))


def growth(stage: Stage) -> Iterator[Finding]:
    """Scoring a session / one of a tenth its size. Memory is the process's peak, Django and SciPy included."""
    operations = stage.sizes.of(1000)
    sessions = {"whole": record(stage, OURS, operations, 10), "tenth": record(stage, OURS, operations // 10, 10)}
    client = stage.serve(OURS)
    score(client, sessions["tenth"])  # imports
    times = interleave({name: partial(score, client, found) for name, found in sessions.items()}, 3, warm_up=0)
    yield ratio(f"{operations:,} operations, {10 * operations:,} rows", times["whole"], times["tenth"], at_most=15)
    peak = megabytes(client, "VmHWM")
    yield Finding("peak memory", f"{peak:.0f} MB", target="< 500 MB", met=peak < 500)
