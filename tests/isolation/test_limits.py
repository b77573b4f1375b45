import pytest

from tests.lab.host import Visitor

PAY = "UPDATE lab_account SET balance = balance + 1 WHERE id <= {}"


@pytest.fixture(scope="module")
def strict(module_launch, lab_site):
    limits = {"rows": 10, "operations": 8, "megabytes": 0.1}
    return module_launch.server(lab_site, cowscore={"LIMITS": limits, "REQUIRE_SESSION": "tests.lab.stunts.is_agent"})


def code(response):
    return response.status_code, response.headers.get("X-Cowscore-Error")


def test_an_operation_past_a_limit_is_undone_and_the_session_goes_on(strict, seeded):
    visitor = Visitor(strict)
    visitor.sql(PAY.format(4))
    for steps in ([PAY.format(7)], [PAY.format(40)], ["UPDATE doc SET body = repeat('x', 200000) WHERE id = 1"]):
        assert code(visitor.post(*steps)) == (413, "over_limit")
    assert code(visitor.client.post("/sql", content=b"x" * 110_000)) == (413, "over_limit")
    assert visitor.value("SELECT sum(balance) FROM lab_account") == 4
    assert len(visitor.changes()) == 4
    assert [code(visitor.post("SELECT 1")) for _ in range(4)] == [(200, None)] * 3 + [(413, "over_limit")]
    assert strict.control.finish(visitor.id)["status"] == "finished"


def test_a_session_expires(strict, seeded):
    visitor = Visitor(strict)
    seeded.database.query("UPDATE cowscore_session SET expires_at = now() WHERE id = %s", [visitor.id])
    assert code(visitor.post("SELECT 1")) == (409, "not_open")
    assert visitor.document()["status"] == "expired"


def test_require_session(strict, seeded):
    agent = {"User-Agent": "agent"}
    assert code(Visitor(strict, None).post(PAY.format(1), headers=agent)) == (403, "session_required")
    assert code(Visitor(strict).post(PAY.format(1), headers=agent)) == (200, None)
    assert code(Visitor(strict, None).post("SELECT 1")) == (200, None)


def test_switched_off(launch, single):
    off = launch.server(single.site, cowscore={"ENABLED": False}, asgi=True)
    assert code(Visitor(off, Visitor(single).id).post(PAY.format(1))) == (503, "disabled")
    assert Visitor(off, None).value("SELECT sum(balance) FROM lab_account") == 0
