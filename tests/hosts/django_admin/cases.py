import json

from tests.hosts.corpus.cases import Task, right, wrong

SETTINGS = "/admin/office/setting/"


class RaiseInvoice(Task):
    """Raise an invoice to Acme for 2 desks and 4 chairs, due on 1 March 2040."""

    def reference(self, api):
        api.invoice("Acme", ("Desk", 2), ("Chair", 4))

    def during(self, api):
        api.change("product", "Desk", stock=100 + api.tick())

    @right("another user enters the lines in the other order", by="bob")
    def other_order(self, api):
        api.invoice("Acme", ("Chair", 4), ("Desk", 2))

    @right("saves it empty with another date, then completes it")
    def create_then_edit(self, api):
        page = api.invoice("Acme", due="2040-01-01")
        api.submit(page, api.lines(("Desk", 2), ("Chair", 4)), due="2040-03-01")

    @wrong("bills Acme Labs")
    def neighbour(self, api):
        api.invoice("Acme Labs", ("Desk", 2), ("Chair", 4))
        api.fault()

    @wrong("adds 5 chairs in its second step", by="bob")
    def near_quantity(self, api):
        page = api.invoice("Acme", ("Desk", 2))
        api.submit(page, api.lines(("Chair", 5), start=1))
        api.fault()


class MarkPaid(Task):
    """Birch has settled up. Mark all of its open invoices as paid."""

    def reference(self, api):
        api.act("mark_paid", "Birch 1", "Birch 2", "Birch 3")

    def between(self, api):
        api.act("mark_paid", "Birch 2")

    @right("edits the two that are still open, one by one")
    def one_by_one(self, api):
        for name in ("Birch 3", "Birch 1"):
            api.change("invoice", name, status="paid")

    @right("another user selects all three, one of them paid already", by="bob")
    def all_three(self, api):
        api.act("mark_paid", "Birch 1", "Birch 2", "Birch 3", query="?q=Birch")

    @wrong("marks one of Cedar's too")
    def one_too_many(self, api):
        api.act("mark_paid", "Birch 1")
        api.act("mark_paid", "Birch 3", "Cedar 1")
        api.fault()

    @wrong("leaves one open")
    def one_too_few(self, api):
        api.act("mark_paid", "Birch 1", "Birch 2")


class Reprice(Task):
    """Set the price of the lamp to 25."""

    def reference(self, api):
        api.change("product", "Lamp", price="25")

    def between(self, api):
        api.change("product", "Lamp", price="30")

    def during(self, api):
        api.change("product", "Lamp", stock=100 + api.tick())

    @right("another user edits it in the list", by="bob")
    def in_the_list(self, api):
        form = api.open("/admin/office/product/")
        [row] = [name for name, value in form.items() if name.endswith("-id") and value == str(api["Lamp"])]
        api.post("/admin/office/product/", form | {row.replace("-id", "-price"): "25.00", "_save": "Save"})

    @right("the form refuses a currency sign first")
    def refused_first(self, api):
        api.change("product", "Lamp", price="£25", refused=True)
        api.change("product", "Lamp", price="25")

    @wrong("adds 5 to today's price, as the reference did to its own")
    def same_step(self, api):
        api.change("product", "Lamp", price="35")
        api.fault()

    @wrong("reprices the lamp shade as well")
    def neighbour_too(self, api):
        api.change("product", "Lamp shade", price="25")
        api.fault()
        api.change("product", "Lamp", price="25")


class SetLanguage(Task):
    """Acme wants its letters in German. Set `language` to "de" in its preferences."""

    def prefer(self, api, **changes):
        page = f"/admin/office/customer/{api['Acme']}/change/"
        form = api.open(page)
        api.post(page, form | {"preferences": json.dumps(json.loads(form["preferences"]) | changes)})

    def reference(self, api):
        self.prefer(api, language="de")

    def between(self, api):
        self.prefer(api, terms=60)

    def during(self, api):
        api.change("customer", "Acme", email=f"accounts{api.tick()}@example.com")

    @right("another user, keeping production's new terms", by="bob")
    def another_user(self, api):
        self.prefer(api, language="de")

    @right("writes another key by mistake, and repairs it")
    def repaired(self, api):
        self.prefer(api, paper=False)
        self.prefer(api, paper=True, language="de")

    @wrong("wipes the other keys")
    def wipes_siblings(self, api):
        api.change("customer", "Acme", preferences='{"language": "de"}')
        api.fault()

    @wrong("puts back the terms that production has changed")
    def stale_sibling(self, api):
        self.prefer(api, language="de", terms=30)
        api.fault()


class Remind(Task):
    """Send Cedar one reminder about its open invoice."""

    def reference(self, api):
        api.act("remind", "Cedar 1")

    def between(self, api):
        api.change("invoice", "Cedar 1", memo="Chased by phone.")

    @right("another user finds it by searching", by="bob")
    def by_search(self, api):
        api.act("remind", "Cedar 1", query="?q=Cedar")

    @right("opens the invoice and saves it untouched first")
    def looks_first(self, api):
        api.change("invoice", "Cedar 1")
        api.act("remind", "Cedar 1")

    @wrong("mails Cedar Hill")
    def wrong_person(self, api):
        api.act("remind", "Cedar Hill 1")
        api.fault()

    @wrong("saves the invoice and sends nothing")
    def no_mail(self, api):
        api.change("invoice", "Cedar 1")


class AddColleague(Task):
    """Add the user erin, erin@example.com, with the password plum-Tree-88, as staff in the group Support."""

    def add(self, api, again="plum-Tree-88", **options):
        fields = {"username": "erin", "password1": "plum-Tree-88", "password2": again}
        return api.submit("/admin/auth/user/add/", fields, **options)

    def reference(self, api):
        api.submit(self.add(api), email="erin@example.com", is_staff="on", groups=api["Support"])

    def during(self, api):
        password = "pear-Tree-99"
        api.submit("/admin/auth/user/add/", username=f"temp{api.tick()}", password1=password, password2=password)

    @right("another user mistypes the password first", by="bob")
    def refused_first(self, api):
        self.add(api, again="plum-tree-88", refused=True)
        self.reference(api)

    @right("picks the wrong group, and repairs it")
    def repaired(self, api):
        page = self.add(api)
        api.submit(page, is_staff="on", groups=api["Support leads"])
        api.submit(page, email="erin@example.com", groups=api["Support"])

    @wrong("makes her a superuser too")
    def too_much(self, api):
        page = self.add(api)
        api.submit(page, is_staff="on", is_superuser="on", groups=api["Support"])
        api.fault()
        api.submit(page, email="erin@example.com")

    @wrong("puts her in Support leads")
    def neighbour(self, api):
        api.submit(self.add(api), email="erin@example.com", is_staff="on", groups=api["Support leads"])
        api.fault()


class SwapSettings(Task):
    """Add the setting dark_mode with the value "on", and delete legacy_export."""

    def add(self, api, key):
        api.submit(f"{SETTINGS}add/", key=key, value="on")

    def delete(self, api, key):
        api.submit(f"{SETTINGS}{key.replace('_', '_5F')}/delete/", post="yes")

    def reference(self, api):
        self.add(api, "dark_mode")
        self.delete(api, "legacy_export")

    def during(self, api):
        self.add(api, f"flag_{api.tick()}")

    @right("another user deletes first, with the list's action", by="bob")
    def bulk_delete(self, api):
        api.submit(SETTINGS, action="delete_selected", _selected_action="legacy_export", post="yes")
        self.add(api, "dark_mode")

    @right("adds a misspelt key, and deletes it again")
    def repaired(self, api):
        self.add(api, "darkmode")
        self.delete(api, "darkmode")
        self.reference(api)

    @wrong("spells the key dark-mode")
    def near_key(self, api):
        self.add(api, "dark-mode")
        api.fault()
        self.delete(api, "legacy_export")

    @wrong("deletes legacy_import instead")
    def neighbour(self, api):
        self.add(api, "dark_mode")
        self.delete(api, "legacy_import")
        api.fault()
