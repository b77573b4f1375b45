"""How a session's cost grows with its history and with its rows. The view does nothing else, so that it shows."""

from collections.abc import Iterator
from functools import partial

from benchmarks.client import Client
from benchmarks.stage import OURS, Stage
from benchmarks.timing import Finding, expect, interleave, ratio


def long_session(stage: Stage) -> Iterator[Finding]:
    """Updating one of 50 rows: from operation 1,000 of a session / from operation 50."""
    yield _old_against_young(stage, "held", stage.serve(OURS), stage.serve(OURS))
    yield _old_against_young(stage, "rebuilt", stage.serve(OURS), stage.serve(OURS, HOLD_SECONDS=0))


_LOG_EVERY_UPDATE = """
    CREATE TABLE item_log (id bigserial PRIMARY KEY, item uuid, stock int, at timestamptz DEFAULT clock_timestamp());
    CREATE FUNCTION log_item() RETURNS trigger LANGUAGE plpgsql
    AS $$ BEGIN INSERT INTO item_log (item, stock) VALUES (NEW.id, NEW.stock); RETURN NULL; END $$;
    CREATE TRIGGER log_item AFTER UPDATE ON host_item FOR EACH ROW EXECUTE FUNCTION log_item()
"""


def logged_session(stage: Stage) -> Iterator[Finding]:
    """The same where a trigger logs every update, rebuilt each time: from operation 500 / from operation 50."""
    site = stage.site(OURS, stage.sizes.small)
    site.database.query(_LOG_EVERY_UPDATE)
    site.manage("migrate", "--skip-checks")  # captures the new table
    yield _old_against_young(stage, "rebuilt", stage.serve(OURS), stage.serve(OURS, HOLD_SECONDS=0), 500, (5, 8))
    expect(site.database.query("SELECT count(*) FROM item_log"), [(0,)], "production's log")
    stage.stop_servers()
    site.database.query("DROP FUNCTION log_item CASCADE; DROP TABLE item_log")


def _old_against_young(
    stage: Stage, what: str, ageing: Client, timed: Client, operations: int = 1000, timing: tuple[int, int] = (5, 48)
) -> Finding:
    rows, age, rounds, calls = (stage.sizes.of(count) for count in (50, operations, *timing))
    warm_up, sessions = min(rows, calls), {"old": ageing.opened()}

    def update(name: str, n: int, through: Client = timed) -> None:  # rows of its own, or they would wait in turn
        expect(sessions[name].on(through).do("update_one", n=n % rows + rows * (name == "old")), 1, "rows updated")

    def start_young() -> None:
        if "young" in sessions:
            sessions["young"].finish()
        sessions["young"] = ageing.opened()
        for n in range(rows):
            update("young", n, ageing)

    before = ageing.do("read_one", n=rows)[1]
    for n in range(age):
        update("old", n, ageing)
    times = interleave({name: partial(update, name) for name in ("old", "young")}, rounds, calls, start_young, warm_up)
    added = sum(n % rows == 0 for count in (age, warm_up + rounds * calls) for n in range(count))
    expect(sessions["old"].on(timed).do("read_one", n=rows)[1], before + added, "the first row's stock")
    for session in sessions.values():
        session.finish()
    return ratio(what, times["old"], times["young"], at_most=1.5)


def rebuild(stage: Stage) -> Iterator[Finding]:
    """A read that has to rebuild its session, less one that has nothing to rebuild: ten times the rows / the rows."""
    client, few = stage.serve(OURS, HOLD_SECONDS=0), 100 * stage.sizes.of(10, least=1)
    production = client.do("sum_all", n=0)["stock"]
    for what in ("updated", "inserted"):
        sessions = {str(rows): client.opened() for rows in (0, few, 10 * few)}
        for rows in (few, 10 * few):
            session = sessions[str(rows)]
            for first in range(0, rows, few):
                if what == "updated":
                    session.do("update_batches", n=first // 100, batches=few // 100)
                else:
                    session.do("insert", n=first, rows=few)
            expect(session.do("sum_all", n=0)["stock"], production + rows, "the stock after a rebuild")
        contenders = {name: partial(_read, session) for name, session in sessions.items()}
        none, *times = interleave(contenders, stage.sizes.of(9), warm_up=1).values()
        tenth, whole = ([a - b for a, b in zip(rounds, none, strict=True)] for rounds in times)
        yield ratio(f"{10 * few:,} rows {what} / {few:,}", whole, tenth, at_most=12)


def _read(client: Client, n: int) -> object:
    return client.do("read_one", n=n)[0]
