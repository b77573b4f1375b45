"""The depot, served on a database of its own."""

SEED = """
DELETE FROM depot_mptt; DELETE FROM depot_sorted; DELETE FROM depot_path; DELETE FROM depot_nested;
DELETE FROM depot_adjacent; DELETE FROM depot_ltree; DELETE FROM depot_note; DELETE FROM depot_part;
DELETE FROM depot_ownership; DELETE FROM depot_product_buyers; DELETE FROM depot_product; DELETE FROM depot_person;
INSERT INTO depot_person (id, name) VALUES (1, 'Ann'), (2, 'Bob'), (3, 'Cy'), (4, 'Di');
INSERT INTO depot_product (id, name, city, iban, token, digest, stock, tickets, rank, sold, updated_by, deleted)
SELECT id, name, 'Oslo', '0:old', '0:old', '', 10, 2, 0, false, '', false
FROM (VALUES (1, 'lamp'), (2, 'desk')) AS given (id, name);
INSERT INTO depot_part (id, name, product_id) VALUES (1001, 'bulb', 1), (1002, 'leg', 2);
"""


class Depot:
    """A step is (action, model, name, keywords): see `depot.views`."""

    def __init__(self, launch):
        site = launch.site(empty=True, settings="tests.promotion.depot.settings")
        self.database = site.database
        self.database.query("CREATE EXTENSION ltree")
        migrate = "call_command('migrate', 'contenttypes'); call_command('migrate', run_syncdb=True)"
        site.manage("shell", "-c", f"from django.core.management import call_command; {migrate}")
        self.server = launch.server(site)
        self.client = self.server.client(user=None)

    def reset(self):
        self.database.query(SEED)

    def do(self, action, model, name, values=None, session=None):
        headers = {"X-Agent-Session-Id": session} if session else {}
        response = self.client.post(f"/do/{action}/{model}/{name}/", json=values or {}, headers=headers)
        assert response.status_code == 200, self.server.log[-3000:]
        return response.json()

    def finished(self, *steps):
        session = self.server.control.open()
        for step in steps:
            self.do(*step, session=session)
        self.server.control.finish(session)
        return session

    def promote(self, session, operations=None):
        response = self.client.post("/promote/", json={"session": session, "operations": operations, "rows": True})
        assert response.status_code in (200, 409), self.server.log[-3000:]
        return response.json()

    def race(self, ours, *theirs):
        """The session takes one step, production takes others, and then the session is promoted."""
        session = self.finished(ours)
        for step in theirs:
            self.do(*step)
        return self.promote(session)

    def lamp(self, columns):
        return self.database.query(f"SELECT {columns} FROM depot_product WHERE id = 1")[0]


def kinds(promotion):
    return [conflict["kind"] for conflict in promotion["conflicts"]]
