"""A `startproject` with Django's admin, its users and groups, and the app in office/."""

from pathlib import Path

from tests.acceptance.projects import append
from tests.hosts.corpus.cases import tasks_in
from tests.hosts.corpus.forms import FormClient
from tests.hosts.corpus.hosts import DATABASE, LOCAL, SETTINGS, Project
from tests.hosts.django_admin import cases


class Admin(FormClient):
    def change(self, model, name, changes=None, /, **more):
        self.submit(f"/admin/office/{model}/{self[name]}/change/", changes, **more)

    def act(self, action, *invoices, query=""):
        chosen = [self[name] for name in invoices]
        self.submit(f"/admin/office/invoice/{query}", action=action, _selected_action=chosen, index=0)

    def invoice(self, customer, *lines, due="2040-03-01"):
        """Raise one, and return the address of its page."""
        fields = {"customer": self[customer], "due": due, "_continue": "1"}
        return self.submit("/admin/office/invoice/add/", fields | self.lines(*lines))

    def lines(self, *lines, start=0):
        fields = {}
        for number, (product, quantity) in enumerate(lines, start):
            fields |= {f"lines-{number}-product": self[product], f"lines-{number}-quantity": quantity}
        return fields

    def bustle(self):
        self.invoice("Walk-in", ("Chair", 1))


class DjangoAdmin(Project):
    client, tasks, seed = Admin, tasks_in(cases), Path(__file__).with_name("seed.py")

    def build(self, site):
        site.run("-m", "django", "startproject", "firm", ".", check=True)
        app = 'INSTALLED_APPS += ["tests.hosts.django_admin.office"]'
        append(site.directory / "firm" / "settings.py", DATABASE, LOCAL, app, SETTINGS)
        site = site.variant(settings="firm.settings")
        site.manage("migrate")
        site.manage("migrate", "--run-syncdb")
        return site


HOST = DjangoAdmin
