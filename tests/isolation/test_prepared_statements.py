"""A host may have psycopg prepare its statements. psycopg then deallocates every one of them at a rollback."""

SCRIPT = """
import django
from django.conf import settings

settings.DATABASES["default"]["OPTIONS"] = {"server_side_binding": True, "prepare_threshold": 0}
django.setup()

from django.db.models import F
from cowscore_django import open_session, operation
from evalsite.tracker.models import Issue

issue, session = Issue.objects.filter(pk=1), open_session()
before = issue.get().number
for _ in range(3):
    with operation(session):
        for _ in range(3):
            issue.update(number=F("number") + 1)
with operation(session):
    print(issue.get().number - before)
"""


def test_a_session_is_rebuilt_where_the_host_prepares_statements(site):
    assert site.variant(cowscore={"HOLD_SECONDS": 0}).run("-c", SCRIPT, check=True).stdout == "9\n"
