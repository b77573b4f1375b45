"""Opening a session, beside the usual way to get a private copy of a database."""

import statistics
import time
from collections.abc import Iterator
from functools import partial

from benchmarks.client import Client
from benchmarks.measures.tasks import EXPECTING, load
from benchmarks.stage import OURS, Stage
from benchmarks.timing import Finding, Rounds, expect, interleave, ratio


def opening(stage: Stage) -> Iterator[Finding]:
    """Opening a session at a task through the control API. A copy is made by both strategies, and the faster counts."""
    sizes, template = stage.sizes, stage.template(stage.sizes.large)
    clients = {"large": stage.serve(OURS, sizes.large), "small": stage.serve(OURS, sizes.small)}
    for client in clients.values():
        load(client)
    contenders = {name: partial(_open, client) for name, client in clients.items()}
    times = interleave(contenders, sizes.of(10), sizes.of(20))
    yield ratio(f"{sizes.large:,} rows / {sizes.small:,}", times["large"], times["small"], at_most=1.1)

    [(size,)] = template.query("SELECT pg_database_size(current_database())")
    copies: dict[str, Rounds] = {"FILE_COPY": [], "WAL_LOG": []}
    opens: Rounds = []
    for _ in range(sizes.of(3, least=1)):
        for strategy, spent in copies.items():
            stage.checkpoint()  # or the copy would pay for writing out what came before it
            started = time.perf_counter()
            copy = stage.copy(template, "copy", strategy)
            spent.append(time.perf_counter() - started)
            expect(copy.query("SELECT count(*) FROM host_item"), [(sizes.large,)], "rows in the copy")
            stage.drop(copy)
        opens += interleave({"large": contenders["large"]}, 1, sizes.of(20))["large"]
    faster = min(copies, key=lambda strategy: statistics.median(copies[strategy]))
    yield ratio(f"copying {size / 2**30:.2f} GB by {faster} / opening", copies[faster], opens, at_least=100)


def _open(client: Client, n: int) -> None:
    expect(client.control("POST", "sessions", {"task": EXPECTING})["status"], "open", "the new session")
