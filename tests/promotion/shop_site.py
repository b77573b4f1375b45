"""The shop, served on a database of its own."""

from pathlib import Path

TRIGGERS = (Path(__file__).parent / "shop" / "triggers.sql").read_text()

SEED = """
DELETE FROM shop_item_tags; DELETE FROM shop_item; DELETE FROM shop_shelf; DELETE FROM shop_tag;
DELETE FROM shop_note; DELETE FROM shop_booking;
INSERT INTO shop_shelf (id, name, stock) VALUES (1, 'top', 0), (2, 'low', 0);
INSERT INTO shop_tag (id, name) VALUES (1, 'new'), (2, 'sale');
INSERT INTO shop_item (id, shelf_id, code, price, weight, sold_at)
VALUES (1, 1, 'a', 10, 0.1, '2025-01-02 03:04Z'), (2, 1, 'b', 20, 0, NULL), (3, 2, 'c', 30, 0, NULL);
INSERT INTO shop_item_tags (item_id, tag_id) VALUES (1, 1), (2, 1);
DELETE FROM shop_pricelog;
"""
# Keys that come from a sequence are left out: a sequence also advances for what is rolled back.
CONTENTS = {
    "shelf": "id, name, stock, featured_id",
    "item": "id, shelf_id, code, price, data::text, weight, sold_at",
    "tag": "id, name",
    "item_tags": "item_id, tag_id",
    "pricelog": "item, price",
    "note": "(SELECT model FROM django_content_type WHERE id = kind_id), about_id",
}


class Shop:
    def __init__(self, launch):
        site = launch.site(empty=True, settings="tests.promotion.shop.settings")
        # The shop's tables refer to content types, so those have to be there first.
        migrate = "call_command('migrate', 'contenttypes'); call_command('migrate', run_syncdb=True)"
        site.manage("shell", "-c", f"from django.core.management import call_command; {migrate}")
        self.database = site.database
        self.database.query(TRIGGERS)
        self.server = launch.server(site)
        self.client = self.server.client(user=None)

    def reset(self):
        self.database.query(SEED)

    def do(self, *steps, session=None):
        headers = {"X-Agent-Session-Id": session} if session else {}
        response = self.client.post("/do/", json=steps, headers=headers)
        assert response.status_code in (200, 400), response.text
        return response.status_code

    def finished(self, *operations):
        session = self.server.control.open()
        for steps in operations:
            assert self.do(*steps, session=session) == 200
        self.server.control.finish(session)
        return session

    def promote(self, session, operations=None, dry_run=False):
        response = self.client.post(
            "/promote/", json={"session": session, "operations": operations, "dry_run": dry_run}
        )
        assert response.status_code in (200, 409), self.server.log[-3000:]
        return response.json()

    def contents(self):
        with self.database.connect() as connection:
            return {
                table: sorted(connection.execute(f"SELECT {columns} FROM shop_{table}").fetchall(), key=repr)
                for table, columns in CONTENTS.items()
            }
