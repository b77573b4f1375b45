"""Set the lab up, and talk to it."""

import time
from pathlib import Path

from cowscore_django.database import queries

SQL = queries(str(Path(__file__).with_name("schema.py")))


def create(site):
    """`site` has the lab's settings and an empty database."""
    site.manage("migrate", "--run-syncdb")
    with site.database.connect() as connection:
        connection.execute(SQL["schema"].encode())
    reseed(site)
    site.manage("migrate")
    return site


def reseed(site):
    with site.database.connect() as connection:
        connection.execute(SQL["seed"].encode())


def eventually(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def held(database):
    """The backends that have a session's transaction open."""
    query = (
        "SELECT pid FROM pg_stat_activity "
        "WHERE application_name = 'cowscore-session' AND xact_start IS NOT NULL AND datname = current_database()"
    )
    return [pid for (pid,) in database.query(query)]


class Visitor:
    """A client of the lab: in a new session, in a given one, or with `session=None` in production."""

    def __init__(self, server, session="new"):
        self.server = server
        self.id = server.control.open() if session == "new" else session
        self.client = server.client(user=None, session=self.id)

    def post(self, *steps, atomic=False, **options):
        return self.client.post("/sql", json={"steps": steps, "atomic": atomic}, **options)

    def sql(self, *steps, **options):
        """The result of the last statement."""
        response = self.post(*steps, **options)
        assert response.status_code == 200, response.text
        return response.json()["result"][-1]

    def value(self, query):
        return self.sql(query)[0][0]

    def document(self):
        return self.server.control.get(self.id)

    def changes(self):
        return [change for operation in self.document()["operations"] for change in operation["changes"]]

    def let_go(self):
        """Make the next request rebuild."""
        database = self.server.site.database
        eventually(lambda: database.query("SELECT pg_notify('cowscore', '*')") and not held(database))
