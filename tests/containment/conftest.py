"""The host in `host/`, on a database, Redis, folder and mail server of its own, and what production holds in them."""

import contextlib
import hashlib
from pathlib import Path

import pytest

from devtools.services import free_port, wait_until
from devtools.services.redis import PrivateRedis
from tests.support.listeners import http_listener, smtp_listener


class Host:
    def __init__(self, site, server, redis, files, mail, web):
        self.site, self.server, self.redis, self.files, self.mail, self.web = site, server, redis, files, mail, web

    def open(self, **options):
        return self.server.control.open(**options)

    def request(self, stunt, session=None, server=None, **query):
        """POST to "area/function": in a session, or for real."""
        return (server or self.server).client(user=None, session=session).post(f"/do/{stunt}", params=query)

    def do(self, stunt, session=None, server=None, **query):
        response = self.request(stunt, session, server, **query)
        assert response.status_code == 200, response.text
        return response.json()["result"]

    def effects(self, session, kind=None):
        operations = self.server.control.get(session)["operations"]
        return [effect for each in operations for effect in each["effects"] if kind in (None, effect["kind"])]

    def promote(self, session):
        self.server.control.finish(session)
        return self.site.cowscore("promote", session, check=True)

    def production(self):
        """Everything that a session must leave alone, by name."""
        found = {f"table {name}": value for name, value in self.site.database.checksums().items()}
        for path in (path for path in Path(self.files).rglob("*") if path.is_file()):
            found[f"file {path.relative_to(self.files)}"] = hashlib.sha256(path.read_bytes()).digest()
        with self.redis.connect() as client:
            for name in client.info("keyspace"):
                client.execute_command("SELECT", name.removeprefix("db"))
                found |= {f"redis {key.decode(errors='replace')}": client.dump(key) for key in client.scan_iter()}
        heartbeats = ("redis rq:worker:", "redis rq:scheduler")  # those of a worker that was killed expire at any time
        found = {name: value for name, value in found.items() if not name.startswith(heartbeats)}
        writes = [call for call in self.web.seen if call[0] not in ("GET", "HEAD", "OPTIONS")]
        return found | {"mail": len(self.mail.seen), "http": len(writes)}

    def changed_since(self, before):
        after = self.production()
        return sorted(name for name in before | after if before.get(name) != after.get(name))

    @contextlib.contextmanager
    def untouched(self):
        before = self.production()
        yield
        assert self.changed_since(before) == []

    def contained(self, stunt, changes, server=None, **query):
        """
        In a session the stunt leaves production alone. As a control, outside one it changes something whose name
        starts with `changes`. Returns the session.
        """
        session = self.open()
        with self.untouched():
            self.do(stunt, session, server, **query)
        before = self.production()
        self.do(stunt, None, server, **query)
        wait_until(lambda: any(name.startswith(changes) for name in self.changed_since(before)), f"the real {changes}")
        return session


@pytest.fixture(scope="session")
def host(session_launch, services, tmp_path_factory):
    with contextlib.ExitStack() as cleanup:
        redis = PrivateRedis()
        redis.start(services.workspace)
        cleanup.callback(redis.stop)
        mail, web = cleanup.enter_context(smtp_listener()), cleanup.enter_context(http_listener())
        files, temporary = tmp_path_factory.mktemp("files"), tmp_path_factory.mktemp("temporary")
        env = {
            "HOST_FILES": str(files),
            "HOST_SMTP_PORT": str(mail.port),
            "HOST_WEB": web.url,
            "HOST_S3": f"http://127.0.0.1:{free_port()}",  # a test starts it
            "TMPDIR": str(temporary),
        }
        site = session_launch.site(empty=True, settings="tests.containment.host.settings", env=env, redis_url=redis.url)
        site.manage("migrate", "--run-syncdb")
        server = site.serve(workers=1, options=["--threads=4"])  # one process, so that production shares its memory
        cleanup.callback(server.stop)
        yield Host(site, server, redis, files, mail, web)
