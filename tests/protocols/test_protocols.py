"""Whether a request read, wrote or failed."""

import pytest
from django.test import override_settings

from cowscore_django.checks import check_setting
from cowscore_django.protocols import Errors, Exchange, RecordedRequest, RecordedResponse, interpret, registry
from cowscore_django.protocols.failures import failures
from cowscore_django.scoring.result import score
from tests.scoring.build import Op, World, verdicts


def exchange(method, path, status=200, route="", answer=None):
    return interpret(RecordedRequest(method, path, route=route), RecordedResponse(status, answer))


@pytest.mark.parametrize(
    ("method", "path", "is_safe", "is_read"),
    [("GET", "/issues/", True, True), ("POST", "/issues/search/", False, True), ("POST", "/issues/", False, False)],
)
def test_reads(method, path, is_safe, is_read):
    found = exchange(method, path)
    assert (found.is_safe, found.is_read) == (is_safe, is_read)


def test_the_name_has_no_keys():
    assert exchange("GET", "/issues/7/", route="/issues/{pk}/").name == "GET /issues/{pk}/"
    assert exchange("GET", "/v2/issue/7").name == "GET /v2/issue/{id}"


def test_errors():
    answer = {"title": ["Required."], "detail": "No."}
    assert exchange("POST", "/", 400, answer=answer).errors == Errors(("title",), ("title: Required.", "No."))
    assert exchange("POST", "/", 201, answer=answer).errors == Errors()


@pytest.mark.parametrize(
    ("status", "then", "lost"),
    [
        (400, ("PATCH", "/issues/7"), False),
        (400, ("PATCH", "/issues/8/"), True),
        (400, ("GET", "/issues/7/"), True),
        (404, ("PATCH", "/issues/8/"), False),
    ],
)
def test_a_failed_write_is_lost_unless_it_is_made_good(status, then, lost):
    route = "/issues/{pk}/"
    (failure,) = failures({1: exchange("PATCH", "/issues/7/", status, route), 2: exchange(*then, route=route)})
    assert (str(failure), failure.lost_write) == (f"1 (PATCH /issues/7/) answered {status}", lost)


class Rpc(Exchange):
    """Every request is a POST that is answered with 200."""

    recognises = classmethod(lambda cls, request: request.path == "/rpc")
    name = property(lambda self: self.request.body["method"])
    is_read = property(lambda self: self.name.startswith("get"))
    arguments = property(lambda self: self.request.body.get("params"))

    def find_errors(self):
        return Errors.of(("", each["error"]) for each in self.response.documents if "error" in each)


def test_one_class_adds_a_protocol(monkeypatch):
    monkeypatch.setattr(registry, "_own_paths", lambda: ["no.such.Protocol", f"{__name__}.Rpc"])
    attempt = World([]).play(
        Op(body={"method": "getIssue"}, response={"result": 1}),
        Op(body={"method": "closeIssue"}, response={"error": "Locked"}),
        method="POST",
        path="/rpc",
    )
    result = score(attempt)
    assert verdicts(result) == ["read", "failed"]
    assert "Locked" in result.feedback
    assert [failure.number for failure in failures(attempt.exchanges) if failure.lost_write] == [2]


def test_saving_a_search_is_a_write():
    (failure,) = failures({1: exchange("POST", "/api/saved-search/", 400)})
    assert failure.lost_write
    assert not exchange("DELETE", "/api/filter/").is_read
    assert not exchange("POST", "/api/issue-search/").is_write


@pytest.mark.parametrize(
    ("path", "problem"),
    [
        (f"{__name__}.Rpc", None),
        ("no.such.Protocol", "No module named"),
        ("json.loads", "not a subclass"),
        ("cowscore_django.protocols.Exchange", "does not define find_errors"),
    ],
)
def test_the_setting_is_checked(path, problem):
    with override_settings(COWSCORE={"PROTOCOLS": [path]}):
        assert [problem in error.msg for error in check_setting()] == ([True] if problem else [])
