"""PostgreSQL and Redis together, and copies of evalsite on them."""

import contextlib
import functools
import os
import secrets
import signal
import sys
import threading

from devtools.services.database import Database
from devtools.services.postgres import Postgres, PrivatePostgres
from devtools.services.processes import Workspace, wait_until
from devtools.services.redis import PrivateRedis, Redis
from devtools.services.site import Site

PASSWORD = "evalsite"


class Services:
    """Addresses are known from the start; nothing listens on them until `start()`, or the `with` block.

    DATABASE_URL and REDIS_URL name servers to use instead of private ones, unless `private` is set.
    """

    def __init__(self, private: bool = False, postgres_settings: dict[str, str] | None = None) -> None:
        database_url, redis_url = (None if private else os.environ.get(name) for name in ("DATABASE_URL", "REDIS_URL"))
        self.postgres = Postgres(database_url) if database_url else PrivatePostgres(postgres_settings)
        self.redis = Redis(redis_url) if redis_url else PrivateRedis()
        self.workspace = Workspace()
        self._api_key = secrets.token_urlsafe(24)
        self._cleanup = contextlib.ExitStack()
        for part in (self.workspace, self.postgres, self.redis):
            self._cleanup.callback(part.close)

    def __enter__(self) -> "Services":
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):
                previous = signal.signal(number, lambda received, frame: sys.exit(128 + received))
                self._cleanup.callback(signal.signal, number, previous)
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def start(self) -> None:
        self.postgres.start(self.workspace)
        self.redis.start(self.workspace)
        if not isinstance(self.redis, PrivateRedis):
            self._cleanup.callback(self.redis.forget, self.postgres.database("").name)
        self._cleanup.callback(self.stop_processes)

    def close(self) -> None:
        self._cleanup.close()

    def stop_processes(self) -> None:
        for process in reversed(self.workspace.processes.copy()):
            process.stop()

    def site(self, database: Database) -> Site:
        return Site(self.workspace, database, self.redis.url, self._api_key)

    def evalsite(self, name: str | None = None) -> Site:
        """evalsite on a new database, migrated and seeded, with a task queue and a cache of its own."""
        return self.site(self.postgres.create(name, template=self._template))

    def wait_for_tasks(self, site: Site, timeout: float = 60) -> None:
        """Wait until the site's workers have finished every job that is due."""
        queue, taken = f"{site.database.name}:celery", f"{site.database.name}:unacked"
        with self.redis.connect() as client:
            idle: list[bool] = []

            def quiet() -> bool:
                idle.append(not client.exists(queue, taken))
                return idle[-3:] == [True] * 3  # a job is in neither place for a moment, on its way to a worker

            wait_until(quiet, "the Celery worker to finish its jobs", timeout)

    @functools.cached_property
    def _template(self) -> Database:
        site = self.site(self.postgres.create("template"))
        site.manage("migrate", "--skip-checks")
        site.manage("seed", f"--password={PASSWORD}")
        return site.database
