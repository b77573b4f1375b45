"""The number of queries, and the size of a page, do not grow with the data."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from cowscore_django.models import Change, ComparedRow, Operation, OperationScore, Review, Session

SESSIONS = "/admin/cowscore/session/"


def load(client, address):
    with CaptureQueriesContext(connection) as queries:
        response = client.get(address)
    assert response.status_code == 200
    assert len(response.content) < 400_000, address
    return [query["sql"] for query in queries]


def multiply(original, first, last, **columns):
    """Copies of a row, made by the database. `columns` are SQL in terms of n, which runs from `first` to `last`."""
    opts = original._meta
    names = [field.column for field in opts.concrete_fields if not field.db_returning]
    targets = ", ".join(f'"{name}"' for name in names)
    values = ", ".join(columns.get(name, f'"{name}"') for name in names)
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {opts.db_table} ({targets}) SELECT {values} FROM {opts.db_table}, "
            f"generate_series({first}, {last}) n WHERE {opts.pk.column} = %s",
            [original.pk],
        )


@pytest.mark.slow
def test_lists_with_100_000_sessions(story, staff):
    client = staff()
    task = f"/admin/cowscore/task/{story.task.pk}/change/"
    addresses = [SESSIONS, f"{SESSIONS}?result=failed", f"{SESSIONS}?q=sloppy", "/admin/cowscore/task/", task]
    few = [load(client, address) for address in addresses]
    sloppy = Session.objects.get(pk=story.sloppy)
    empty = dict.fromkeys(("frozen_task", "findings", "schema"), "'{}'")
    multiply(sloppy, 1, 100_000, id="md5(n::text)::uuid", agent="'agent-' || n", created_at="now()", **empty)
    multiply(sloppy.score, 1, 1000, session_id="md5(n::text)::uuid")
    many = [load(client, address) for address in addresses]
    assert list(map(len, many)) == list(map(len, few))
    assert not any(column in sql for sql in many[0] for column in ("frozen_task", "schema", "definition", "diagnosis"))


def test_a_session_of_2_000_operations_and_10_000_rows(story, staff):
    client = staff()
    addresses = [
        f"{SESSIONS}{story.sloppy}/{name}" for name in ("change/", "change/?page=30&rows=9", "operations/4/", "delete/")
    ]
    few = [load(client, address) for address in addresses]
    operation = Operation.objects.get(session=story.sloppy, number=4)
    multiply(operation, 6, 2000, id="md5(n::text)::uuid", number="n", statements="'[]'")
    multiply(OperationScore.objects.get(pk=operation), 6, 2000, operation_id="md5(n::text)::uuid")
    change = Change.objects.filter(operation=operation).first()
    multiply(change, 100, 5099, position="n")
    multiply(change, 100, 5099, position="n", operation_id="md5((6 + mod(n, 1995))::text)::uuid")
    row = ComparedRow.objects.get(score=story.sloppy, state="wrong")
    multiply(row, 100, 10_099, position="n", operation="1 + mod(n, 2000)")
    Session.objects.filter(pk=story.sloppy).update(operation_count=2000, change_count=10_000)
    Review.objects.filter(pk=story.sloppy).update(audited=2000)  # as finishing would leave it
    many = [load(client, address) for address in addresses]
    assert list(map(len, many)) == list(map(len, few))
    assert not any('"statements"' in sql or '"response_body"' in sql for sql in many[0])
