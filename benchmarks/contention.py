"""
Does production keep its right of way? `python -m benchmarks.contention`

People edit five hot issues through evalsite's API. Rounds alternate: alone, beside 30 sessions that edit the same five,
and beside 30 sessions that edit other issues, which shows what sharing the processor costs by itself.
"""

import argparse
import os
import random
import signal
import statistics
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import httpx
import psycopg

from devtools.services import Services
from devtools.services.site import Server, Site

HOT, COLD = (1, 2, 3, 4, 5), (21, 22, 23, 24, 25)
SESSIONS, PEOPLE, WORKERS, POOL_SIZE = 30, 4, 2, 8
PERSON_PAUSE = 0.15  # mean seconds between one's requests
NICE = 10
ROUNDS, ROUND_SECONDS = 6, 15
HELD = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'cowscore-session'"


def repeat(step: Callable[[random.Random], None], pause: float, until: float) -> None:
    dice = random.Random()
    while time.monotonic() + (wait := dice.uniform(0, 2 * pause)) < until:
        time.sleep(wait)
        step(dice)


class Load:
    def __init__(self, server: Server, for_agents: Server, agent_pause: float) -> None:
        self.server, self.agent_pause = server, agent_pause
        self.people = [server.client("developer") for _ in range(PEOPLE)]
        self.agents = [for_agents.client() for _ in range(SESSIONS)]
        self.errors = self.session_requests = self.session_errors = self.wrong_sessions = self.most_held = 0

    def round(self, issues: Sequence[int]) -> list[float]:
        """Production's latencies, with sessions on `issues` if there are any."""
        until, latencies = time.monotonic() + ROUND_SECONDS, list[float]()
        ended = threading.Barrier(SESSIONS, timeout=60)
        with ThreadPoolExecutor(PEOPLE + SESSIONS) as executor:
            work = [executor.submit(self.person, client, until, latencies) for client in self.people]
            work += [executor.submit(self.agent, client, issues, until, ended) for client in self.agents if issues]
            while time.monotonic() < until:
                self.most_held = max(self.most_held, self.server.site.database.query(HELD)[0][0])
                time.sleep(2)
            for each in work:
                each.result()
        return latencies

    def person(self, client: httpx.Client, until: float, latencies: list[float]) -> None:
        def edit(dice: random.Random) -> None:
            started = time.perf_counter()
            response = client.patch(f"/api/issues/{dice.choice(HOT)}/", json={"description": str(dice.random())})
            latencies.append(time.perf_counter() - started)
            self.errors += response.status_code != 200

        repeat(edit, PERSON_PAUSE, until)

    def agent(self, client: httpx.Client, issues: Sequence[int], until: float, ended: threading.Barrier) -> None:
        titles: dict[int, str] = {}

        def edit(dice: random.Random) -> None:
            issue, title = dice.choice(issues), str(dice.random())
            titles[issue] = title
            self.session_requests += 1
            self.session_errors += client.patch(f"/api/issues/{issue}/", json={"title": title}).status_code != 200

        time.sleep(random.uniform(0, self.agent_pause / 2))
        session = client.headers["X-Agent-Session-Id"] = self.server.control.open()
        repeat(edit, self.agent_pause, until)
        time.sleep(max(0, until - time.monotonic()))
        ended.wait()
        self.wrong_sessions += any(client.get(f"/api/issues/{n}/").json()["title"] != t for n, t in titles.items())
        self.server.control.finish(session)


def waits(site: Site, kind: str, times: int) -> list[float]:
    """How long one UPDATE waits behind a session. One process, so that no other watcher can help."""
    server, seen = site.serve(workers=1), []
    [pid], client = server.worker_pids(), server.client(session=server.control.open())
    locked = "SELECT id FROM tracker_issue WHERE id = 1 FOR UPDATE SKIP LOCKED"
    with site.database.connect() as production:
        for attempt in range(times):
            while production.execute(locked).rowcount:
                client.patch("/api/issues/1/", json={"title": f"{attempt} {time.monotonic()}"}).raise_for_status()
                time.sleep(random.uniform(0.05, 0.15))
            if kind == "frozen":
                os.kill(pid, signal.SIGSTOP)
            seen.append(timed_update(production))
            os.kill(pid, signal.SIGCONT)
    server.stop()
    return seen


def busy_waits(site: Site, times: int) -> list[float]:
    """The worst case of a busy one: a block of Python, which cannot be run again and so gets the longest grace."""
    script = (
        "import django; django.setup()\n"
        "from cowscore_django import errors, open_session, operation\n"
        "from evalsite.tracker.models import Issue\n"
        "import contextlib, os, psycopg\n"
        "from benchmarks.contention import timed_update\n"
        "production = psycopg.connect(os.environ['DATABASE_URL'], autocommit=True)\n"
        f"for _ in range({times}):\n"
        "    with contextlib.suppress(errors.Busy), operation(open_session()):\n"
        "        Issue.objects.filter(pk=1).update(title='busy')\n"
        "        print(timed_update(production))\n"
    )
    return [float(line) for line in site.run("-c", script, check=True).stdout.split()]


def timed_update(production: psycopg.Connection[Any]) -> float:
    started = time.perf_counter()
    production.execute("UPDATE tracker_issue SET description = description WHERE id = 1")
    return time.perf_counter() - started


def lower_priority(pid: int) -> None:
    os.setpriority(os.PRIO_PROCESS, pid, NICE)  # its threads start later, and inherit that
    # Linux may first divide the processor between terminal sessions, and each of our servers has its own.
    if (group := Path(f"/proc/{pid}/autogroup")).exists():
        group.write_text(str(NICE))


def percentile(values: Sequence[float], which: int) -> float:
    return statistics.quantiles(values, n=100, method="inclusive")[which - 1] * 1000


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks.contention")
    parser.add_argument("--pause", type=float, default=5, help="mean seconds between an agent's writes (default: 5)")
    parser.add_argument("--session-server", action="store_true", help="forward to one, at a lower CPU priority")
    parser.add_argument("--direct", action="store_true", help="agents reach that server as through a proxy")
    options = parser.parse_args()
    if options.direct and not options.session_server:
        parser.error("--direct needs --session-server")
    pause, threads = options.pause, ["--threads=8", "--keep-alive=60"]
    with Services() as services:
        site = services.evalsite().variant(cowscore={"POOL_SIZE": POOL_SIZE}, env={"EVALSITE_EAGER_TASKS": "1"})
        front, processes = site, WORKERS
        if options.session_server:
            sessions = site.serve_sessions(options=threads)
            [pid], processes = sessions.worker_pids(), 1
            lower_priority(pid)
            front = site.variant({"SESSION_SERVER": sessions.url})
        server = front.serve(workers=WORKERS, options=threads)
        load = Load(server, sessions if options.direct else server, pause)
        kinds = {"alone": (), "same rows": HOT, "other rows": COLD}
        load.round(HOT)  # warm up
        latencies: dict[str, list[float]] = {kind: [] for kind in kinds}
        for _ in range(ROUNDS):
            for kind, issues in kinds.items():
                latencies[kind] += load.round(issues)
        server.stop()
        if options.session_server:
            sessions.stop()

        alone = percentile(latencies["alone"], 99)
        for kind, values in latencies.items():
            p50, p99 = percentile(values, 50), percentile(values, 99)
            print(f"production, {kind}: {len(values)} writes, p50 {p50:.1f} ms, p99 {p99:.1f} ms ({p99 / alone:.2f}×)")
        [(deadlocks,)] = site.database.query("SELECT sum(deadlocks) FROM pg_stat_database")
        print(f"production's errors: {load.errors}; deadlocks: {deadlocks}")
        print(f"sessions: {load.session_requests} writes, {load.session_errors} errors, {load.wrong_sessions} wrong")
        print(f"held connections: at most {load.most_held} of {processes * POOL_SIZE}")
        behind = {"idle": waits(site, "idle", 15), "busy": busy_waits(site, 8), "frozen": waits(site, "frozen", 8)}
        for kind, values in behind.items():
            print(f"wait when {kind}: median {percentile(values, 50):.0f} ms, most {max(values) * 1000:.0f} ms")


if __name__ == "__main__":
    main()
