"""The admin's pages, with little data and with much."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import httpx

from benchmarks.measures.scoring import record, score
from benchmarks.stage import OURS, Stage
from benchmarks.timing import Finding, duration, expect, interleave, ratio
from devtools.services.stack import PASSWORD

COPIES = """
    INSERT INTO cowscore_session
    SELECT copy.* FROM cowscore_session s, generate_series(1, %s) n,
         jsonb_populate_record(s, jsonb_build_object('id', md5(n::text), 'agent', 'agent-' || mod(n, 20),
                                                     'schema', '{}'::jsonb, 'frozen_task', '{}'::jsonb)) copy
    WHERE s.id = %s
"""
REVIEWS = """
    INSERT INTO cowscore_review
    SELECT copy.* FROM cowscore_review r, generate_series(1, %s) n,
         jsonb_populate_record(r, jsonb_build_object('session_id', md5(n::text))) copy
    WHERE r.session_id = %s
"""
LISTS = {"sessions": "session/", "sessions, searched": "session/?q=agent-7", "tasks": "task/", "reviews": "review/"}
OF_A_SESSION = {
    "session": "session/{}/change/",
    "operation": "session/{}/operations/1/",
    "review": "review/{}/",
}
LARGEST_PAGE = 500_000  # bytes


@dataclass(frozen=True)
class Load:
    queries: int
    size: int
    seconds: float


def pages(stage: Stage) -> Iterator[Finding]:
    """Queries as PostgreSQL logged them, with much data / with little. Paged means under 500 kB."""
    operations, count = stage.sizes.of(1000), stage.sizes.of(100_000)
    small, large = record(stage, OURS, operations // 10, 10), record(stage, OURS, operations, 10)
    scorer = stage.serve(OURS)
    for recorded in (small, large):
        score(scorer, recorded)
    site = scorer.server.site
    with stage.logging(site):
        browser = stage.serve(OURS).server.client(user=None)
        browser.get("/admin/login/")
        form = {"username": "admin", "password": PASSWORD, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
        expect(browser.post("/admin/login/", data=form).status_code, 302, "logging in")

    few = {name: _load(stage, browser, address) for name, address in LISTS.items()}
    for copies in (COPIES, REVIEWS):  # finishing a session leaves a row in each
        site.database.query(copies, [count, small.session])
    site.database.query("ANALYZE cowscore_session, cowscore_review")
    for name, address in LISTS.items():
        yield _finding(f"{name}, {count:,} sessions", _load(stage, browser, address), few[name])

    def show(address: str, n: int) -> int:
        return browser.get(f"/admin/cowscore/{address}").raise_for_status().status_code

    times = interleave({name: partial(show, LISTS[name]) for name in ("reviews", "sessions")}, stage.sizes.of(9))
    yield ratio(f"review queue / sessions, {count:,} sessions", times["reviews"], times["sessions"], at_most=3)
    for name, address in OF_A_SESSION.items():
        much, little = (_load(stage, browser, address.format(found.session)) for found in (large, small))
        yield _finding(f"{name}, {large.rows:,} rows", much, little)


def _load(stage: Stage, browser: httpx.Client, address: str) -> Load:
    first = browser.get(f"/admin/cowscore/{address}")  # also fills caches
    expect(first.status_code, 200, address)
    again: list[httpx.Response] = []
    queries = stage.statements(lambda: again.append(browser.get(first.url).raise_for_status()))
    expect(queries > 0, True, "statements in PostgreSQL's log")
    return Load(queries, len(first.content), again[0].elapsed.total_seconds())


def _finding(what: str, much: Load, little: Load) -> Finding:
    return Finding(
        what,
        f"{much.queries} / {little.queries} queries",
        detail=f"{duration([much.seconds])}, {much.size / 1000:.0f} kB",
        target="no more; paged",
        met=much.queries <= little.queries and much.size < LARGEST_PAGE,
    )
