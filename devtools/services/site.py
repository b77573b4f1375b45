"""A Django project with its database and environment, and the processes that it runs as."""

import contextlib
import dataclasses
import json
import os
import re
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import httpx

from devtools import ROOT, SetupError
from devtools.services import clients, gunicorn_config
from devtools.services.database import Database
from devtools.services.processes import Process, Workspace, free_port

# A developer's own values must not point our processes at a real mail server or webhook. Container images often turn
# off the bytecode cache, which would have each of our many short processes compile everything that it imports.
NOT_INHERITED = ("EVALSITE_", "COWSCORE_", "CELERY_", "DJANGO_", "GUNICORN_", "PYTHONDONTWRITEBYTECODE")


@dataclasses.dataclass(frozen=True)
class Site:
    workspace: Workspace = dataclasses.field(repr=False)
    database: Database
    redis_url: str = dataclasses.field(repr=False)
    api_key: str = dataclasses.field(repr=False)
    settings: str = "evalsite.settings"
    cowscore_settings: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    env: Mapping[str, str] = dataclasses.field(default_factory=dict)
    directory: Path = ROOT
    python: str | Path = sys.executable
    wsgi: str = "django.core.wsgi:get_wsgi_application()"

    def variant(
        self, cowscore: Mapping[str, Any] | None = None, env: Mapping[str, str] | None = None, **fields: Any
    ) -> "Site":
        """This site with more COWSCORE keys or environment, or another database, settings, directory or python."""
        cowscore = {**self.cowscore_settings, **(cowscore or {})}
        return dataclasses.replace(self, cowscore_settings=cowscore, env={**self.env, **(env or {})}, **fields)

    @property
    def media_root(self) -> Path:
        return self.workspace.path / f"media-{self.database.name}"

    @property
    def environ(self) -> dict[str, str]:
        return {
            **{name: value for name, value in os.environ.items() if not name.startswith(NOT_INHERITED)},
            "PYTHONUNBUFFERED": "1",
            "DJANGO_SETTINGS_MODULE": self.settings,
            "DATABASE_URL": self.database.url,
            "REDIS_URL": self.redis_url,
            "COWSCORE_API_KEY": self.api_key,
            "EVALSITE_COWSCORE": json.dumps(self.cowscore_settings),
            "EVALSITE_MEDIA_ROOT": str(self.media_root),
            **self.env,
        }

    def run(self, *arguments: object, check: bool = False, **options: Any) -> subprocess.CompletedProcess[str]:
        """Run the site's Python. Options go to `subprocess.run`; output is captured."""
        command = [str(part) for part in (self.python, *arguments)]
        options = {"capture_output": True, "timeout": 600, **options}
        done = subprocess.run(command, cwd=self.directory, env=self.environ, text=True, **options)
        if check and done.returncode:
            raise SetupError(f"`{' '.join(command[1:])}` exited with {done.returncode}:\n{done.stdout}{done.stderr}")
        return done

    def manage(self, *arguments: object, check: bool = True, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.run("manage.py", *arguments, check=check, **options)

    def cowscore(self, *arguments: object, check: bool = False, **options: Any) -> subprocess.CompletedProcess[str]:
        return self.manage("cowscore", *arguments, check=check, **options)

    def serve(
        self, workers: int = 2, asgi: bool = False, options: Sequence[str] = (), port: int | None = None
    ) -> "Server":
        """Start gunicorn, with Uvicorn workers for `asgi`, and wait until every worker has loaded the site."""
        server = Server(self, port or free_port(), workers, asgi, options)
        server.wait_for_log("Worker ready", times=workers)
        return server

    def serve_sessions(self, workers: int = 1, asgi: bool = False, options: Sequence[str] = ()) -> "Server":
        """Start a session server. Give its `url` to production's as SESSION_SERVER."""
        return self.variant(env={"COWSCORE_SESSIONS_ONLY": "1"}).serve(workers, asgi, options)

    def serve_with_session_server(self, workers: int = 2) -> "Server":
        """Production's server, which forwards to a session server of its own. Stopping it stops both."""
        sessions = self.serve_sessions(options=["--threads=8"])
        server = self.variant({"SESSION_SERVER": sessions.url}).serve(workers)
        server.cleanup.callback(sessions.stop)
        return server

    def worker(self, concurrency: int = 1, options: Sequence[str] = (), app: str = "evalsite") -> Process:
        """Start a Celery worker, and wait until it takes jobs."""
        name = self.workspace.new_path("worker").name
        command = [str(self.python), "-m", "celery", f"--app={app}", "worker", f"--concurrency={concurrency}"]
        command += [f"--hostname={name}@localhost", "--loglevel=INFO", "--without-mingle", "--without-gossip"]
        worker = Process(self.workspace, "celery", [*command, *options], cwd=self.directory, env=self.environ)
        worker.wait_for_log(" ready.")
        return worker


class Server(Process):
    def __init__(self, site: Site, port: int, workers: int, asgi: bool, options: Sequence[str]) -> None:
        self.site = site
        self.port = port
        self.url = f"http://127.0.0.1:{port}"
        self.cleanup = contextlib.ExitStack()
        command = [str(site.python), "-m", "gunicorn", f"--config={gunicorn_config.__file__}"]
        command += [f"--bind=127.0.0.1:{port}", f"--workers={workers}", *options]
        environ = site.environ
        if asgi:
            command += ["--worker-class=uvicorn_worker.UvicornWorker", "django.core.asgi:get_asgi_application()"]
            environ.setdefault("EVALSITE_CONN_MAX_AGE", "0")  # every ASGI request has a thread, and so a connection
        else:
            command += [site.wsgi]
        super().__init__(site.workspace, "gunicorn", command, cwd=site.directory, env=environ)
        prefix = site.cowscore_settings.get("URL_PREFIX", "/_cowscore/")
        self.control = clients.Control(self.client(user=None), site.api_key, prefix)

    def client(self, user: str | None = "agent", session: object = None, **options: Any) -> httpx.Client:
        """A client with a seed user's token, inside a session if one is given. Closed with the server."""
        client = clients.client(self.url, user, session, **options)
        self.cleanup.callback(client.close)
        return client

    def worker_pids(self) -> list[int]:
        """The workers that have loaded the site and are still there."""
        return [pid for pid in map(int, re.findall(r"Worker ready: (\d+)", self.log)) if _exists(pid)]

    def stop(self, stop_signal: int | None = None) -> None:
        self.cleanup.close()
        super().stop(stop_signal)


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError:
        return False
    return True
