"""A web worker's resident memory."""

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

from benchmarks.client import Client
from benchmarks.measures.requests import REQUESTS, write_with_task
from benchmarks.measures.tasks import EXPECTING, load
from benchmarks.stage import OURS, PLAIN, Stage
from benchmarks.timing import Finding, expect


def megabytes(client: Client, field: str = "VmRSS") -> float:
    """Without /proc there is only the present size."""
    [pid] = client.server.worker_pids()
    status = Path(f"/proc/{pid}/status")
    if status.exists():
        return int(re.findall(rf"{field}:\s*(\d+)", status.read_text())[0]) / 1024
    return int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(pid)])) / 1024


def memory(stage: Stage) -> Iterator[Finding]:
    """A gunicorn worker with cowscore, less one without. A session opens at a task, writes, and is finished."""
    ours, plain = stage.serve(OURS), stage.serve(PLAIN)
    load(ours)
    for n in range(stage.sizes.of(50)):
        for request in REQUESTS.values():
            expect(request(ours, n), request(plain, n), "the answer")
    without = megabytes(plain)

    def added(what: str) -> Finding:
        size = megabytes(ours)
        detail = f"{size:.1f} MB − {without:.1f} MB"
        return Finding(what, f"{size - without:+.1f} MB", detail=detail, target="≤ 10 MB", met=size - without <= 10)

    def serve_sessions(count: int) -> None:
        for n in range(count):
            session = ours.opened(task=EXPECTING)
            write_with_task(session, n)
            session.finish()

    yield added("serving production")
    first, more = stage.sizes.of(100), stage.sizes.of(1000)
    serve_sessions(first)
    yield added(f"after {first} sessions")
    for which in ("more", "further"):  # the second shows whether growth levels off
        before = megabytes(ours)
        serve_sessions(more)
        grown = megabytes(ours) - before
        yield Finding(f"over {more:,} {which} sessions", f"{grown:+.1f} MB", target="≤ 1 MB", met=grown <= 1)
