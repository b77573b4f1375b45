"""A PostgreSQL server: a private one, or the one at DATABASE_URL."""

import os
import pwd
import secrets
import signal
import subprocess
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psycopg
from psycopg import sql

from devtools import SetupError, programs
from devtools.services.database import Database
from devtools.services.processes import Process, Workspace, reserve_port

ROLE = "evalsite"


class Postgres:
    """The server at a URL. The database that the URL names is only ever connected to, to create and drop ours."""

    private = False

    def __init__(self, url: str) -> None:
        self.url = url
        self._prefix = f"evalsite_{secrets.token_hex(4)}"
        self._created: list[Database] = []

    def start(self, workspace: Workspace) -> None:
        try:
            [(role, allowed)] = Database(self.url).query(
                "SELECT quote_ident(rolname), rolcreatedb OR rolsuper FROM pg_roles WHERE rolname = current_user"
            )
        except psycopg.Error as error:
            raise SetupError(f"Cannot connect to DATABASE_URL: {error}") from None
        if not allowed:
            raise SetupError(
                "The database at DATABASE_URL is left alone: we work in temporary ones beside it, which its role may "
                f"not create. Run: ALTER ROLE {role} CREATEDB"
            )

    def close(self) -> None:
        for database in self._created.copy():
            self.drop(database)

    def database(self, name: str) -> Database:
        """Where a database of ours is, or will be once created."""
        parts = urlsplit(self.url)
        return Database(f"{parts.scheme}://{parts.netloc}/{self._prefix}_{name}?{parts.query}".rstrip("?"))

    def create(self, name: str | None = None, template: Database | None = None) -> Database:
        database = self.database(name or secrets.token_hex(4))
        source = sql.Identifier(template.name if template else "template0")
        Database(self.url).query(sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(database.identifier, source))
        self._created.append(database)
        return database

    def drop(self, database: Database) -> None:
        self._created.remove(database)
        # WITH (FORCE) fails for an ordinary role whenever autovacuum happens to be connected.
        server = Database(self.url)
        server.query(
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s AND usename = current_user",
            [database.name],
        )
        server.query(sql.SQL("DROP DATABASE IF EXISTS {}").format(database.identifier))


class PrivatePostgres(Postgres):
    """A throwaway cluster. Its role owns its tables and may create databases, and is no superuser."""

    private = True

    def __init__(self, settings: dict[str, str] | None = None) -> None:
        self._reserved = reserve_port()
        self.port: int = self._reserved.getsockname()[1]
        self._password = secrets.token_hex(12)
        self._settings = {
            "port": str(self.port),
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": "",
            "max_connections": "200",
            "fsync": "off",  # what the server has written survives its crash; only the machine's would lose it
            "password_encryption": "md5",  # SCRAM is slow on purpose, and the tests connect thousands of times
            **(settings or {}),
        }
        self.superuser_url = f"postgres://postgres:{self._password}@127.0.0.1:{self.port}/postgres"
        super().__init__(f"postgres://{ROLE}:{self._password}@127.0.0.1:{self.port}/postgres")

    def start(self, workspace: Workspace) -> None:
        found = programs.postgres()
        if not found:
            raise SetupError(f"PostgreSQL {programs.OLDEST_POSTGRES} or later was not found. Run: make setup")
        self.bin: Path = found
        self._workspace = workspace
        self._home = workspace.new_path("postgres")
        self._initialise()
        self._reserved.close()
        self.resume()
        Database(self.superuser_url).query(
            sql.SQL("CREATE ROLE {} LOGIN CREATEDB PASSWORD {}").format(sql.Identifier(ROLE), self._password)
        )

    def close(self) -> None:
        self._reserved.close()

    def stop(self, crash: bool = False) -> None:
        """A fast shutdown or, with `crash`, one without a checkpoint, after which the server has to recover."""
        self.process.stop(signal.SIGQUIT if crash else signal.SIGINT)

    def resume(self) -> None:
        options = [f"--{name}={value}" for name, value in self._settings.items()]
        command = [str(self.bin / "postgres"), "-D", "data", *options]
        self.process = Process(self._workspace, "postgres", command, signal.SIGQUIT, cwd=self._home, **_account())
        self.process.wait_for_log("ready to accept connections")

    def restart(self, crash: bool = False) -> None:
        self.stop(crash)
        self.resume()

    def _initialise(self) -> None:
        account = _account()
        self._home.mkdir(mode=0o700)
        (self._home / "password").write_text(self._password)
        for path in (self._home, self._home / "password") if account else ():
            os.chown(path, account["user"], account["group"])
        options = ["-Ddata", "-Upostgres", "-EUTF8", "--pwfile=password", "-Amd5", "--no-locale", "--no-sync"]
        command = [str(self.bin / "initdb"), *options]
        done = subprocess.run(command, cwd=self._home, capture_output=True, text=True, **account)
        if done.returncode:
            raise SetupError(f"initdb failed:\n{done.stderr}")


def _account() -> dict[str, Any]:
    """PostgreSQL refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
