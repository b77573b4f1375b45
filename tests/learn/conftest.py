import pytest

SET_UP = """
from django.core.management import call_command
from django.utils import timezone
from tests.learn.desk.models import *
call_command("migrate", run_syncdb=True)
call_command("pgtrigger", "install")
Article.objects.create(pk=1, title="Printing")
Ticket.objects.bulk_create([Ticket(pk=1, title="No paper"), Ticket(pk=2, title="No ink")])
Key.objects.create(pinged=timezone.now())
from cowscore_django import suites
suites.load_text('''
tasks:
  - {slug: rename, prompt: Rename the article.}
  - {slug: page-size, prompt: Show 50 tickets on a page.}
  - {slug: purge, prompt: Purge the audit log.}
  - {slug: remind, prompt: Send a reminder about ticket 1.}
  - {slug: expect-rename, prompt: Rename it., expect: [{update: desk.Article, where: {id: 1}, set: {title: Scanning}}]}
''')
"""


class Desk:
    def __init__(self, launch):
        self.site = launch.site(empty=True, settings="tests.learn.desk.settings", env={"REDIS_URL": ""})
        self.site.manage("shell", "-c", SET_UP)
        self.server = launch.server(self.site)

    def record(self, *requests, **options):
        """Each request is (method, path), with a body if it has one. Returns the finished session's document."""
        session = self.server.control.open(**options)
        client = self.server.client(None, session)
        for method, path, *body in requests:
            response = client.request(method, path, json=body[0] if body else None)
            assert response.status_code == (404 if path == "/tray/" else 200), response.text
        self.server.control.finish(session)
        return self.server.control.get(session)


@pytest.fixture(scope="package")
def desk(session_launch):
    return Desk(session_launch)
