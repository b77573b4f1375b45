"""The venue, served on a database of its own."""

import redis

SEED = """
DELETE FROM venue_ticket; DELETE FROM venue_show_cast; DELETE FROM venue_show; DELETE FROM venue_actor;
DELETE FROM venue_booking;
DELETE FROM venue_remark; DELETE FROM venue_genre; DELETE FROM venue_letter; DELETE FROM django_session;
INSERT INTO venue_actor VALUES (1001, 'Ann'), (1002, 'Bob'), (1003, 'Cy');
INSERT INTO venue_show (id, name, price, "left", likes, rank, door_code, extras, updated_at)
VALUES (1001, 'opera', 20, 10, 0, 0, '0:1234', '{}', now()), (1002, 'gig', 5, 2, 0, 0, '0:1234', '{}', now());
"""
SET_UP = """
from django.contrib.auth.models import User
from django.core.management import call_command
call_command("migrate", "auth")
call_command("migrate", run_syncdb=True)
for name in ("ada", "bea"):
    User.objects.create_user(name, password="correct horse battery")
"""
# Without what is random, the time, and keys that come from a sequence.
CONTENTS = {
    "shows": """SELECT name, price, "left", likes, rank, split_part(door_code, ':', 2) FROM venue_show""",
    "tickets": "SELECT name, number, holder, t.price, paid FROM venue_ticket t JOIN venue_show s ON s.id = show_id",
    "cast": "SELECT name, actor_id FROM venue_show_cast JOIN venue_show s ON s.id = show_id",
    "remarks": "SELECT text FROM venue_remark",
    "genres": "SELECT name, tree_id, lft, rght, level FROM venue_genre",
    "letters": "SELECT subject FROM venue_letter",
}


class Venue:
    """A step is (action, name, keywords): see `venue.views`."""

    def __init__(self, launch):
        self.site = launch.site(empty=True, settings="tests.promotion.venue.settings")
        self.database = self.site.database
        self.site.manage("shell", "-c", SET_UP)
        self.server = launch.server(self.site, options=["--threads=4"])
        self.client = self.server.client(user=None)

    def reset(self):
        self.database.query(SEED)
        self.client.cookies.clear()
        with redis.Redis.from_url(self.site.redis_url) as cache:
            for key in cache.keys(f"{self.database.name}:*"):
                cache.delete(key)

    def send(self, action, name, values=None, session=None, client=None):
        headers = {"X-Agent-Session-Id": session} if session else {}
        response = (client or self.client).post(f"/{action}/{name}/", json=values or {}, headers=headers)
        assert response.status_code in (200, 302, 400), response.text
        return response

    def do(self, *step, **options):
        response = self.send(*step, **options)
        assert response.status_code != 400, response.text
        return response.json() if response.content else None

    def finished(self, *steps):
        session = self.server.control.open()
        for step in steps:
            self.do(*step, session=session)
        self.server.control.finish(session)
        return session

    def promote(self, session, client=None, **options):
        return self.do("promote", session, options, client=client)

    def race(self, ours, *theirs):
        """The session takes one step, production takes others, and then the session is promoted."""
        session = self.finished(ours)
        for step in theirs:
            self.do(*step)
        return self.promote(session)

    def contents(self):
        with self.database.connect() as connection:
            return {name: sorted(connection.execute(query).fetchall()) for name, query in CONTENTS.items()}

    def sealed(self, session):
        query = "SELECT sealed FROM cowscore_sealedrequest JOIN cowscore_operation o ON o.id = operation_id"
        return [row[0] for row in self.database.query(f"{query} WHERE o.session_id = %s ORDER BY number", [session])]
