"""A second connection's commit outlives the first one's rollback, in a session as outside."""

import pytest

from tests.lab.host import Visitor

CASES = """rows_of_each_kind rows_with_triggers a_savepoint_fails a_savepoint_and_then_the_whole_fail
a_savepoint_of_psycopgs_fails the_commit_fails the_second_connection_fails_too
a_thread_inside_the_second_connections_transaction a_row_that_needs_one_of_the_failed_block"""


def state(visitor):
    return visitor.client.get("/state").json()["result"]


def outcome(visitor, case):
    response = visitor.client.post(f"/side/{case}")
    assert response.status_code == 200, response.text
    return state(visitor), visitor.sql("SELECT id, balance FROM lab_account ORDER BY id")


@pytest.mark.parametrize("case", CASES.split())
def test_the_same_rows_stay(single, unchanged, case):
    agent, person = Visitor(single), Visitor(single, session=None)
    before = state(person)
    with unchanged(single.site.database):
        inside = outcome(agent, case)
        agent.let_go()
        assert state(agent) == inside[0]
    assert inside == outcome(person, case)
    assert inside[0] != before
