"""A Redis server: a private one, or the one at REDIS_URL."""

import secrets

import redis

from devtools import SetupError, programs
from devtools.services.processes import Process, Workspace, reserve_port


class Redis:
    """The server at a URL. Every key of ours starts with the name of a database of ours, and no other is touched."""

    def __init__(self, url: str) -> None:
        self.url = url

    def start(self, workspace: Workspace) -> None:
        try:
            with self.connect() as client:
                client.ping()
        except (redis.RedisError, ValueError) as error:
            raise SetupError(f"Cannot connect to REDIS_URL: {error}") from None

    def close(self) -> None:
        pass

    def connect(self) -> redis.Redis:
        return redis.Redis.from_url(self.url)

    def forget(self, prefix: str) -> None:
        with self.connect() as client:
            for key in client.scan_iter(f"{prefix}*"):
                client.delete(key)


class PrivateRedis(Redis):
    def __init__(self) -> None:
        self._reserved = reserve_port()
        self.port: int = self._reserved.getsockname()[1]
        self._password = secrets.token_hex(12)
        super().__init__(f"redis://:{self._password}@127.0.0.1:{self.port}/0")

    def start(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._reserved.close()
        self.resume()

    def close(self) -> None:
        self._reserved.close()

    def stop(self) -> None:
        self.process.stop()

    def resume(self) -> None:
        """Start empty, on the same port."""
        program = programs.redis()
        if not program:
            raise SetupError("Redis was not found. Run: make setup")
        settings = self._workspace.new_path("redis.conf")
        settings.touch(mode=0o600)
        settings.write_text(f'bind 127.0.0.1\nport {self.port}\nrequirepass {self._password}\nsave ""\n')
        self.process = Process(self._workspace, "redis", [program, settings], cwd=self._workspace.path)
        self.process.wait_for_log("Ready to accept connections")
