import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from cowscore_django import references, score_session, suites
from cowscore_django.errors import BadRequest, TaskError
from cowscore_django.models import Session
from tests.references.conftest import HEADERS, attempt

LABEL = "{method: POST, path: /api/labels/, json: {name: stale}, save: label}"
ATTACH = '{method: PATCH, path: /api/issues/7/, json: {labels: ["${label.id}"], title: "Has ${label.name}, $${x}"}}'
RAISE = "{method: PATCH, path: /api/issues/7/, json: {priority: high}}"


def used(task):
    return {standing.session.pk for standing in suites.references_of(task) if standing.used}


def test_each_replay_replaces_the_last_of_its_alternative(define, server, unchanged):
    task = define(f"reference: [[{LABEL}, {ATTACH}], [{RAISE}]]")
    with pytest.raises(TaskError, match="had not been replayed"):
        score_session(attempt(task))
    recorded = attempt(task, role="reference")
    with unchanged():
        references.replay(task, server.url, HEADERS)
        labelled, raised = references.replay(task, server.url, HEADERS)
    assert used(task) == {recorded.pk, labelled.pk, raised.pk}
    created, patched = labelled.operations.all()
    assert patched.request_body == {"labels": [created.response_body["id"]], "title": "Has stale, ${x}"}

    assert used(define(f"reference: [{RAISE}]")) == {recorded.pk, raised.pk}


def test_a_failed_replay_is_flagged_and_the_last_sound_one_stays(define, server):
    task = define(f"reference: [{RAISE}]")
    [sound] = references.replay(task, server.url, HEADERS)
    with pytest.raises(TaskError, match=r"Request 1 .* answered 401.*--header") as caught:
        references.replay(task, server.url, {"Authorization": "Token a-wrong-but-secret-token"})
    assert "a-wrong-but" not in str(caught.value)
    failed, _ = suites.references_of(task)
    assert failed.flags
    assert used(task) == {sound.pk}
    with pytest.raises(BadRequest, match="stopped short"):
        references.adopt(failed.session)


@pytest.mark.parametrize(
    ("requests", "message"),
    [
        ("{method: POST, path: /api/labels, json: {name: stale}}", "redirected .301."),
        ("{method: PATCH, path: /api/issues/7/, json: {priority: hihg}}", "answered 400: .*hihg"),
        (LABEL + ', {method: DELETE, path: "/api/labels/${label.idd}/"}', 'Did you mean "id"'),
        ("{method: GET, path: /accounts/login/, save: page}", "not JSON"),
    ],
)
def test_a_replay_stops_at_the_first_request_that_fails(define, server, requests, message):
    task = define(f"reference: [{requests}, {RAISE}]")
    with pytest.raises(TaskError, match=message):
        references.replay(task, server.url, HEADERS)
    assert suites.references_of(task)[0].session.operation_count == 1
    assert used(task) == set()


@pytest.mark.parametrize("echo", [False, True])
def test_no_write_goes_to_a_server_that_does_not_journal_it(define, echo):
    methods = []

    class Impostor(BaseHTTPRequestHandler):
        def do_OPTIONS(self):
            methods.append(self.command)
            self.send_response(200)
            if echo:
                self.send_header("X-Agent-Session-Id", self.headers["X-Agent-Session-Id"])
            self.end_headers()

        do_PATCH = do_OPTIONS

    task, before = define(f"reference: [{RAISE}]"), Session.objects.count()
    with HTTPServer(("127.0.0.1", 0), Impostor) as impostor:
        threading.Thread(target=impostor.serve_forever, args=[0.01], daemon=True).start()
        with pytest.raises(TaskError, match="from outside the session"):
            references.replay(task, f"http://127.0.0.1:{impostor.server_port}", HEADERS)
        impostor.shutdown()
    assert methods == ["OPTIONS"]
    assert Session.objects.count() == before
