"""The same ORM code through gunicorn, in a session of ours and of each peer's."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from benchmarks.client import Client
from benchmarks.stage import OURS, PLAIN, Stage
from benchmarks.timing import Finding, WrongAnswer, duration, expect, interleave, ratio

SPEED = {  # the function, and the number that it starts from
    "read a row by key": ("read_one", 0),
    "read a page of 50, joined": ("read_page", 0),
    "count by an index": ("count_batch", 0),
    "sum the whole table": ("sum_all", 0),
    "update a row by key": ("update_one", 0),
    "insert a row": ("insert", 0),
    "delete a row by key": ("delete_one", 1900),
    "update 100 rows by an index": ("update_batches", 1),
}
ABILITIES = {
    "create a row with Django's default key": "create_with_automatic_key",
    "set a column to NULL": "set_to_null",
    "refuse a duplicate in a unique column": "break_unique",
    "refuse a foreign key to nowhere": "break_foreign_key",
    "select_for_update()": "lock_a_row",
    "annotate(Count(…))": "annotate_with_count",
    "bulk_create(update_conflicts=True)": "upsert",
}


def speed(stage: Stage) -> Iterator[Finding]:
    """The faster peer / cowscore, each in a session that has changed 100 rows. Every answer must equal plain's."""
    sizes = stage.sizes
    for rows in sorted({sizes.small, sizes.large}) if stage.peers else ():
        small = rows == sizes.small
        clients = {name: stage.serve(name, rows) for name in (PLAIN, OURS, *stage.peers)}
        production = clients[PLAIN].do("sum_all", n=0)
        inside = {name: client if name == PLAIN else client.opened() for name, client in clients.items()}
        for name, client in inside.items():
            expect(client.do("update_batches", n=0), 100, f"rows that {name} updated")
            if name in stage.peers:
                client.server.site.database.query("ANALYZE host_item_changes")
        for what, (work, first) in SPEED.items():
            contenders = {name: partial(_do, client, work, first) for name, client in inside.items()}
            times = interleave(contenders, sizes.of(7) if small else 2, warm_up=int(small))
            faster = min(stage.peers, key=lambda name: statistics.median(times[name]))
            found = ratio(f"{what}, {rows:,} rows", times[faster], times[OURS], at_least=10 if small else None)
            yield replace(found, detail=", ".join(f"{name} {duration(times[name])}" for name in times))
        outcome = inside[PLAIN].do("sum_all", n=0)
        for name in (OURS, *stage.peers):
            expect(inside[name].do("sum_all", n=0), outcome, f"the session under {name}")
            expect(clients[name].do("sum_all", n=0), production, f"production under {name}")
        inside[OURS].finish()
        stage.stop_servers()
        stage.reset(PLAIN, rows)


def _do(client: Client, work: str, first: int, n: int) -> Any:
    return client.do(work, n=first + n)


def abilities(stage: Stage) -> Iterator[Finding]:
    """Everyday ORM code in a session: who gives plain Django's answer. What a peer cannot run is never timed."""
    plain = stage.serve(PLAIN)
    clients = {name: stage.serve(name) for name in (OURS, *stage.peers)}
    for what, work in ABILITIES.items():
        wanted, right = plain.do(work), []
        wrong: dict[str, list[str]] = {}
        for name, client in clients.items():
            try:
                answer = client.opened().do(work)
            except WrongAnswer as error:
                answer = str(error).partition("500: ")[2] or str(error)
            if answer == wanted:
                right.append(name)
            else:
                wrong.setdefault(str(answer).replace('\\"', ""), []).append(name)
        detail = "; ".join(f"{' and '.join(names)}: {answer}" for answer, names in wrong.items())
        yield Finding(what, ", ".join(right), detail=detail, target="as plain", met=OURS in right)
    stage.stop_servers()
    stage.reset(PLAIN, stage.sizes.small)
