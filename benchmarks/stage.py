"""One PostgreSQL that waits for its disk, with the same data in a database for each contender."""

import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from psycopg import sql

from benchmarks.client import Client
from benchmarks.peers import PEERS, install
from devtools.services import Database, Server, Services, Site
from devtools.services.postgres import PrivatePostgres
from devtools.services.stack import PASSWORD

PLAIN, OURS = "plain", "cowscore"
POSTGRES = {
    "fsync": "on",  # our journal commits, and so does a plain write
    "jit": "off",  # the peers' views look costly enough to be compiled, which only slows them
    "shared_buffers": "2GB",
    "max_wal_size": "16GB",
    "checkpoint_timeout": "1h",
    "log_parameter_max_length": "0",
}
_LOGGED = re.compile(r"LOG:  duration: ([\d.]+) ms  (\w+)[^:]*: (.*(?:\n\t.*)*)")


@dataclass(frozen=True)
class Sizes:
    small: int  # rows in each of the two big tables
    large: int
    template_bytes: int
    share: float  # of every other count

    def of(self, count: int, least: int = 2) -> int:
        return max(least, round(count * self.share))


FULL = Sizes(small=100_000, large=1_000_000, template_bytes=2**30, share=1)
QUICK = Sizes(small=2_000, large=2_000, template_bytes=0, share=0.02)


class Stage:
    def __init__(self, sizes: Sizes, peers: bool = True) -> None:
        self.sizes = sizes
        self.peers = list(PEERS) if peers else []
        self.services = Services(private=True, postgres_settings=POSTGRES)
        assert isinstance(self.services.postgres, PrivatePostgres)
        self._postgres = self.services.postgres
        self._made: dict[object, Any] = {}
        self._servers: list[Server] = []

    def __enter__(self) -> "Stage":
        self.services.__enter__()
        return self

    def __exit__(self, *error: object) -> None:
        self.services.close()

    def once(self, key: object, make: Callable[[], Any]) -> Any:
        """What several measures need is made by the first that asks."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def setting(self, name: str) -> str:
        return str(self._superuser().query("SELECT current_setting(%s)", [name])[0][0])

    def serve(self, contender: str, rows: int | None = None, **cowscore: object) -> Client:
        """gunicorn with one sync worker."""
        site = self.site(contender, rows or self.sizes.small).variant(cowscore=cowscore)
        self._servers.append(site.serve(workers=1, options=["--timeout=600"]))
        return Client(self._servers[-1])

    def serve_through(self, count: int, options: Sequence[str] = ()) -> list[Client]:
        """Two of production's workers, and that many session servers behind them."""
        site = self.site(OURS, self.sizes.small)
        behind = [site.serve_sessions(options=["--timeout=600", *options]) for _ in range(count)]
        self._servers += behind
        return [self.serve(OURS, SESSION_SERVER=[server.url for server in behind]) for _ in range(2)]

    def stop_servers(self) -> None:
        while self._servers:
            self._servers.pop().stop()

    def site(self, contender: str, rows: int) -> Site:
        site: Site = self.once((contender, rows), lambda: self._install(contender, rows))
        return site

    def reset(self, contender: str, rows: int) -> None:
        """The next measure that asks gets a new copy of the data."""
        self.drop(self._made.pop((contender, rows)).database)

    def template(self, rows: int) -> Database:
        """The data before anything is installed. Nothing stays connected to it."""
        database: Database = self.once(rows, lambda: self._fill(rows))
        return database

    def copy(self, template: Database, name: str, strategy: str = "FILE_COPY") -> Database:
        copy = self._postgres.database(name)
        create = sql.SQL("CREATE DATABASE {} TEMPLATE {} STRATEGY {}")
        Database(self._postgres.url).query(create.format(copy.identifier, template.identifier, sql.SQL(strategy)))
        return copy

    def checkpoint(self) -> None:
        self._superuser().query("CHECKPOINT")

    def drop(self, database: Database) -> None:
        self._superuser().query(sql.SQL("DROP DATABASE {} (FORCE)").format(database.identifier))

    @contextmanager
    def logging(self, *sites: Site) -> Iterator[None]:
        """Connections that are made meanwhile log every statement, for `logged` to find."""
        names = [site.database.identifier for site in sites]
        for name in names:
            self._superuser().query(sql.SQL("ALTER DATABASE {} SET log_min_duration_statement = 0").format(name))
        yield
        for name in names:
            self._superuser().query(sql.SQL("ALTER DATABASE {} RESET log_min_duration_statement").format(name))

    def statements(self, action: Callable[[], object]) -> int:
        return sum(step in ("statement", "execute") for _, step, _ in self.logged(action))

    def logged(self, action: Callable[[], object]) -> list[tuple[float, str, str]]:
        """Seconds, protocol step and SQL, as PostgreSQL saw them: cowscore's own connections are there too."""
        log = self._postgres.process.log_path
        start = log.stat().st_size
        action()
        time.sleep(0.05)  # PostgreSQL answers first and logs afterwards
        entries = _LOGGED.findall(log.read_bytes()[start:].decode(errors="replace"))
        return [(float(milliseconds) / 1000, step, text) for milliseconds, step, text in entries]

    def _superuser(self, database: Database | None = None) -> Database:
        url = self._postgres.superuser_url
        return Database(f"{url.rpartition('/')[0]}/{database.name}" if database else url)

    def _site(self, database: Database, **env: str) -> Site:
        return self.services.site(database).variant(settings="benchmarks.host.settings", env=env)

    def _fill(self, rows: int) -> Database:
        database = self._postgres.create(f"template_{rows}", template=self.once("seeded", self._seeded))
        with self._superuser(database).connect() as connection:
            connection.execute(sql.SQL(Path(__file__).with_name("fill.sql").read_text()).format(rows=rows))
            [(size,)] = connection.execute("SELECT pg_database_size(current_database())")
            if rows == self.sizes.large and size < self.sizes.template_bytes:
                pages = (self.sizes.template_bytes - size) // 8192
                ballast = "CREATE TABLE ballast AS SELECT repeat('x', 1900) FROM generate_series(1, {})"
                connection.execute(sql.SQL(ballast).format(4 * pages))
            connection.execute("VACUUM (FREEZE, ANALYZE)")
        return database

    def _seeded(self) -> Database:
        site = self._site(self._postgres.create("seeded"), EVALSITE_WITHOUT_COWSCORE="1")
        site.manage("migrate", "--run-syncdb", "--skip-checks")
        site.manage("seed", f"--password={PASSWORD}")
        return site.database

    def _install(self, contender: str, rows: int) -> Site:
        database = self.copy(self.template(rows), f"{contender.replace('-', '_')}_{rows}")
        if contender == OURS:
            site = self._site(database)
            site.manage("migrate", "--skip-checks")
            return site
        site = self._site(database, EVALSITE_WITHOUT_COWSCORE="1")
        if contender != PLAIN:
            site = site.variant(env={"BENCH_PEER": contender, "PYTHONPATH": str(install(contender))})
            site.run("-m", "benchmarks.host.peer", check=True)
        return site
