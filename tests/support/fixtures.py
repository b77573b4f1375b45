"""Fixtures for real servers on real data. README.md in this folder describes them."""

import contextlib
import shutil

import pytest
from django.db import connections

from devtools.services import Services
from devtools.services.database import Snapshot
from tests.support import SERVICES


@pytest.fixture(scope="session")
def services(pytestconfig):
    services = pytestconfig.stash[SERVICES]
    services.start()
    return services


@pytest.fixture(scope="session")
def site(services):
    yield services.evalsite("shared")
    connections.close_all()


@pytest.fixture(scope="session")
def seed_snapshot(site):
    return Snapshot(site.database, skip=["django_session"])


@pytest.fixture(scope="session")
def db(site, seed_snapshot):
    return site.database


@pytest.fixture(scope="session")
def server(site, db):
    return site.serve()


@pytest.fixture(scope="session")
def asgi_server(site, db):
    return site.serve(asgi=True)


@pytest.fixture(scope="session")
def shared_workers():
    return []


@pytest.fixture(scope="session")
def worker(site, db, shared_workers):
    shared_workers.append(site.worker())
    return shared_workers[0]


@pytest.fixture(scope="session")
def control(server, worker):
    return server.control


@pytest.fixture(scope="session")
def api(server):
    return server.client


@pytest.fixture(scope="session")
def cowscore(site, db):
    return site.cowscore


@pytest.fixture(scope="session")
def unchanged(db):
    @contextlib.contextmanager
    def unchanged(database=db):
        before = database.checksums()
        yield
        after = database.checksums()
        changed = sorted(table for table in before | after if before.get(table) != after.get(table))
        assert not changed, f"The real data changed, in {', '.join(changed)}"

    return unchanged


@pytest.fixture
def restore_seed(services, site, seed_snapshot, shared_workers):
    def restore():
        if shared_workers:
            with contextlib.suppress(TimeoutError):  # a job with a countdown stays with the worker
                services.wait_for_tasks(site, timeout=20)
        else:
            services.redis.forget(f"{site.database.name}:celery")
        services.redis.forget(f"{site.database.name}:cache")
        shutil.rmtree(site.media_root, ignore_errors=True)
        seed_snapshot.restore()

    yield restore
    restore()


class Launcher:
    """Starts servers, workers and databases, and ends them when its fixture does."""

    def __init__(self, services, shared, cleanup):
        self._services = services
        self._shared = shared
        self._cleanup = cleanup

    def site(self, empty=False, **variant):
        """A site on a database of its own: a copy of the seeded one, or an empty one."""
        services = self._services
        site = services.site(services.postgres.create()) if empty else services.evalsite()
        self._cleanup.callback(services.postgres.drop, site.database)
        return site.variant(**variant)

    def server(self, site=None, *, workers=1, asgi=False, options=(), port=None, **variant):
        return self._own((site or self._shared).variant(**variant).serve(workers, asgi, options, port))

    def worker(self, site, *, concurrency=1, options=(), app="evalsite", **variant):
        return self._own(site.variant(**variant).worker(concurrency, options, app))

    def services(self, **postgres_settings):
        """Another PostgreSQL and Redis, always private, for a test that stops or crashes them."""
        services = Services(private=True, postgres_settings=postgres_settings)
        self._cleanup.callback(services.close)
        services.start()
        return services

    def _own(self, process):
        self._cleanup.callback(process.stop)
        return process


def _launcher(services, site, db):
    with contextlib.ExitStack() as cleanup:
        yield Launcher(services, site, cleanup)


launch = pytest.fixture(_launcher, name="launch")
module_launch = pytest.fixture(_launcher, name="module_launch", scope="module")
session_launch = pytest.fixture(_launcher, name="session_launch", scope="session")
