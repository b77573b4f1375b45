"""Examine an installation. Each examination gives one finding, and one that fails does not stop the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from django.urls import get_resolver

from cowscore_django import database
from cowscore_django.capture import catalog, triggers
from cowscore_django.conf import config
from cowscore_django.database import execute
from cowscore_django.driver import REMEDY, Driver, problem, psycopg
from cowscore_django.errors import CowscoreError
from cowscore_django.isolation.contention import budget
from cowscore_django.maintenance import risks
from cowscore_django.maintenance.probe import SQL, probe
from cowscore_django.models import Release, Session
from cowscore_django.rows.selectors import Selectors
from cowscore_django.scoring.storage import dispatch
from cowscore_django.sessions.lifecycle import expire_overdue

Level = Literal["ok", "warning", "error"]
_Result = tuple[Level, str]


@dataclass(frozen=True)
class Finding:
    name: str
    level: Level
    detail: str


def examine() -> Iterator[Finding]:
    if why := problem():
        yield Finding("database", "error", f"{why} {REMEDY}" if connection.vendor == "postgresql" else why)
        return
    examinations: list[Callable[[Driver], _Result]]
    examinations = [
        _database,
        _migrations,
        _triggers,
        _selectors,
        _isolation,
        _server,
        _reruns,
        _agents,
        _clients,
        _gate,
    ]
    examinations += [_broker, _pool, _sessions]
    for examination in examinations:
        try:
            connection.ensure_connection()
            level, detail = examination(connection.connection)
        except (CowscoreError, DatabaseError, psycopg.Error) as error:
            level, detail = "error", str(error).strip().splitlines()[0]
        yield Finding(examination.__name__.lstrip("_"), level, detail)


def _database(driver: Driver) -> _Result:
    [(number, version, _, _, temporary, deadlock_timeout)] = execute(driver, SQL["server"])
    if number < 150000:
        return "error", f"PostgreSQL {version} is too old: 15 or later is needed."
    if not temporary:
        return "error", "Capture needs a temporary table. Run: GRANT TEMPORARY ON DATABASE … TO …"
    database.connect("cowscore-doctor").close()
    if deadlock_timeout < 200:
        return "warning", f"deadlock_timeout is {deadlock_timeout} ms, which leaves the lock watcher too little time."
    return "ok", f"PostgreSQL {version.split()[0]}, reached directly"


def _migrations(driver: Driver) -> _Result:
    executor = MigrationExecutor(connection)
    if executor.migration_plan(executor.loader.graph.leaf_nodes("cowscore")):
        return "error", "Some are not applied. Run `manage.py migrate`."
    return "ok", "applied"


def _triggers(driver: Driver) -> _Result:
    tables = triggers.coverage(driver)
    if missing := [str(table) for table in tables if table.enabled is None and table.owned]:
        return "error", f"Missing on {_some(missing)}. Run `manage.py migrate`."
    if not triggers.is_current(driver):
        return "error", "The capture function is missing or out of date. Run `manage.py migrate`."
    if outdated := [str(table) for table in tables if table.outdated and table.enabled and table.owned]:
        return "warning", f"Out of date on {_some(outdated)}, so a huge write is stopped late. Run `manage.py migrate`."
    if disabled := [str(table) for table in tables if table.enabled is False]:
        return "error", f"Disabled on {_some(disabled)}. Run: ALTER TABLE … ENABLE TRIGGER USER"
    if foreign := [str(table) for table in tables if table.enabled is None]:
        return "warning", f"Sessions cannot write to {_some(foreign)}. Run `migrate` as the role that owns them."
    return "ok", f"on all {len(tables)} tables"


def _selectors(driver: Driver) -> _Result:
    settings = config()
    texts = (settings.unscored | settings.soft_delete | settings.redact).texts
    tables = [r.table for r in catalog.by_oid(driver, [table.oid for table in triggers.coverage(driver)]).values()]
    if idle := [text for text in texts if not any(Selectors([text]).columns(table) for table in tables)]:
        return "warning", f"These match no table or column: {_some(idle)}."
    return "ok", f"{len(texts)} in the settings, each matching something" if texts else "none in the settings"


def _isolation(driver: Driver) -> _Result:
    if not config().enabled:
        return "warning", 'Not probed: sessions are switched off (COWSCORE["ENABLED"]).'
    return "ok", probe(driver)


def _server(driver: Driver) -> _Result:
    from cowscore_django.maintenance.session_servers import prove

    urls = config().session_servers
    if not (urls and config().enabled):
        return "ok", "no session server, so sessions share each process's memory with production (SESSION_SERVER)"
    for url in urls:
        prove(url)
    return "ok", f"{_some(list(urls))} journalled an operation, and PostgreSQL refused its write outside the session"


def _reruns(driver: Driver) -> _Result:
    if config().rerun:
        return "ok", "promotion runs the approved requests through the app again (RERUN)"
    return "warning", (
        "RERUN is off, so promotion copies rows past the rules in your code, and work that took a number or a place "
        "which production has since taken is refused."
    )


def _agents(driver: Driver) -> _Result:
    if config().require_session:
        return "ok", "one that forgets its session is refused (REQUIRE_SESSION)"
    return "warning", "REQUIRE_SESSION is not set, so an agent that forgets its session works on the real data."


def _clients(driver: Driver) -> _Result:
    if not config().enabled:
        return "ok", "not looked at, since sessions are switched off"
    get_resolver().url_patterns  # noqa: B018 (imports the views, and the clients that they use)
    found = list(risks.risks())
    return ("warning", "\n".join(found)) if found else ("ok", "no queue or client that is known to lack an adapter")


def _gate(driver: Driver) -> _Result:
    if seen := risks.seen_lately():
        return "warning", "\n".join(f"In {each.sessions} of the last week's sessions. {each}" for each in seen)
    return "ok", "nothing was let out or blocked in the last week"


def _broker(driver: Driver) -> _Result:
    app = dispatch.app_with_broker()
    if app is None:
        return "ok", "none, so sessions are scored as they finish"
    advice = "Sessions wait unscored until one does, or until `cowscore score`."
    try:
        with app.connection_for_write(connect_timeout=2) as broker:
            broker.ensure_connection(max_retries=0, timeout=2)
            workers = app.control.ping(timeout=1, connection=broker)
    except Exception as error:  # each transport has its own, and their text may hold the broker's password
        return "warning", f"The broker does not answer ({type(error).__name__}). {advice}"
    return ("ok", f"reached; workers: {len(workers)}") if workers else ("warning", f"No worker answers. {advice}")


def _pool(driver: Driver) -> _Result:
    [(_, _, total, ours, _, _)] = execute(driver, SQL["server"])
    limits = budget.Limits.now(driver)
    room = limits.free + ours - limits.reserved
    detail = (
        f"up to {limits.most} connections over all processes (MAX_CONNECTIONS), enough for "
        f"{limits.most // budget.FIRST} at a time; {limits.free} of {total} are free, "
        f"{limits.reserved} of them kept for production"
    )
    if room >= limits.most:
        return "ok", detail
    return "warning", f"{detail}. So sessions would get 503 first. Raise max_connections, or lower MAX_CONNECTIONS."


def _sessions(driver: Driver) -> _Result:
    expire_overdue()
    ages = [age for _, _, age in execute(driver, SQL["held"]) if age is not None]
    detail = f"{Session.objects.filter(status=Session.Status.OPEN).count()} open, {len(ages)} held"
    detail += f" (the oldest for {max(ages):g} s)" if ages else ""
    if waiting := Release.objects.count():
        return "warning", f"{detail}; {waiting} promoted effects are not sent yet. Run `cowscore prune`."
    return "ok", detail


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
