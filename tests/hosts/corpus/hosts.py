"""The two kinds of host: a project that the test makes and serves, and an instance that runs elsewhere.

`start(settings)` gives either one its first rows and no sessions, with those keys added to COWSCORE.
"""

import json
import os
import shlex
import subprocess

import pytest

from devtools import ROOT
from devtools.services import clients
from devtools.services.stack import PASSWORD
from tests.hosts.corpus.clients import connect

SETTINGS = """
import json, os

INSTALLED_APPS = [*INSTALLED_APPS, "cowscore_django"]
MIDDLEWARE = ["cowscore_django.middleware.AgentSessionMiddleware", *MIDDLEWARE]
COWSCORE = {"API_KEY": os.environ["COWSCORE_API_KEY"], "RERUN": True, **json.loads(os.environ["EVALSITE_COWSCORE"])}
"""
DATABASE = """
import os
from psycopg.conninfo import conninfo_to_dict

_options = conninfo_to_dict(os.environ["DATABASE_URL"])
_name = _options.pop("dbname")
DATABASES = {"default": {"ENGINE": "django.db.backends.postgresql", "NAME": _name, "OPTIONS": _options}}
"""
LOCAL = """
DEBUG, ALLOWED_HOSTS = False, ["127.0.0.1"]
EMAIL_BACKEND = "django.core.mail.backends.locmem.EmailBackend"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "handlers": {"console": {"class": "logging.StreamHandler"}},
    "root": {"handlers": ["console"], "level": "ERROR"},
}
"""


class Host:
    """A subclass names its `client` class, its `tasks` and its `seed` script, which prints keys as JSON."""

    def manage(self, *arguments):
        raise NotImplementedError

    def python(self, code):
        done = self.manage("shell", "-c", f"exec({code!r}, {{}})")
        assert not done.returncode, done.stderr
        return done.stdout

    def plant(self):
        """Make the host's first rows, load its tasks, and return the rows' keys by name."""
        tasks = json.dumps({"tasks": [{"slug": task.name.lower(), "prompt": task.prompt} for task in self.tasks]})
        load = f"from cowscore_django import suites; suites.load_text({tasks!r})"
        password = f"import os; os.environ['SEED_PASSWORD'] = {PASSWORD!r}"
        return json.loads(self.python("\n".join([load, password, self.seed.read_text()])).splitlines()[-1])


class Project(Host):
    def __init__(self, services, directory, cleanup):
        self._postgres, self._cleanup = services.postgres, cleanup
        self._server = None
        empty = services.site(self._database()).variant(directory=directory, env={"PYTHONPATH": str(ROOT)})
        self.site = self._template = self.build(empty)
        self.ids = self.plant()

    def build(self, site):
        """Make the project in the site's directory, migrate it, and return its site."""
        raise NotImplementedError

    def start(self, settings):
        if self._server:
            self._server.stop()
        self.site = self._template.variant(settings, database=self._database(self._template.database))
        self._server = self.site.serve(workers=1, options=["--threads=4", "--timeout=180"])
        self._cleanup.callback(self._server.stop)
        self.url = self._server.url
        self.control = clients.Control(self._cleanup.enter_context(connect(self.url)), self.site.api_key)

    def manage(self, *arguments):
        return self.site.manage(*arguments, check=False)

    def _database(self, template=None):
        database = self._postgres.create(template=template)
        self._cleanup.callback(self._postgres.drop, database)
        return database


class Instance(Host):
    """Named by the variables that start with its `prefix`. docs/hosts.md lists them."""

    url_prefix = "/_cowscore/"

    def __init__(self, services, directory, cleanup):
        names = [f"{self.prefix}_{name}" for name in ("URL", "COWSCORE_KEY", "MANAGE", "RESET")]
        if not all(map(os.environ.get, names)):
            pytest.skip(f"needs {', '.join(names)}")
        self.url, key, self._manage, self._reset = (os.environ[name] for name in names)
        self.control = clients.Control(cleanup.enter_context(connect(self.url)), key, self.url_prefix)

    def start(self, settings):
        done = _run(self._reset, json.dumps(settings))
        assert not done.returncode, done.stderr
        self.ids = self.plant()

    def manage(self, *arguments):
        return _run(self._manage, *arguments)


def _run(command, *arguments):
    own = ("DJANGO_SETTINGS_MODULE", "DATABASE_URL", "REDIS_URL", "COWSCORE_API_KEY")  # the harness set these
    environ = {name: value for name, value in os.environ.items() if name not in own}
    return subprocess.run([*shlex.split(command), *arguments], env=environ, capture_output=True, text=True)
