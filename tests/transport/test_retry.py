import httpx
import pytest

from cowscore_django.transport import retry

OK = httpx.Response(200)
BUSY = httpx.Response(503, headers={"X-Cowscore-Error": "busy"})


def throttled(seconds):
    return httpx.Response(429, headers={"Retry-After": str(seconds)})


def send(*outcomes):
    """Returns the final status, and the pauses before it. The last outcome repeats."""
    left, pauses = list(outcomes), []

    def answer(request):
        outcome = left.pop(0) if len(left) > 1 else left[0]
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    request = httpx.Request("POST", "http://127.0.0.1/")
    return retry.send_with_retries(answer, request, wait=lambda pause: not pauses.append(pause)).status_code, pauses


def test_what_the_host_did_not_keep_is_sent_again():
    status, pauses = send(httpx.ConnectError("refused"), BUSY, throttled(3), OK)
    assert (status, len(pauses), pauses[-1]) == (200, 3, 3)


@pytest.mark.parametrize("response", [httpx.Response(503), httpx.Response(429), throttled(3600)])
def test_other_responses_are_final(response):
    assert send(response, OK) == (response.status_code, [])


def test_a_request_that_may_have_run_is_not_sent_again():
    with pytest.raises(httpx.ReadTimeout):
        send(httpx.ReadTimeout("late"), OK)


def test_retries_end(monkeypatch):
    monkeypatch.setattr(retry, "BUSY_SECONDS", -1)
    monkeypatch.setattr(retry, "CONNECT_SECONDS", -1)
    assert send(throttled(1)) == (429, [1] * retry.THROTTLED_RETRIES)
    assert send(BUSY) == (503, [])
    with pytest.raises(httpx.ConnectError):
        send(httpx.ConnectError("refused"))
