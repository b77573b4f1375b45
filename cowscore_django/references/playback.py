"""Send a task's `reference` requests with any httpx client."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from cowscore_django.errors import TaskError
from cowscore_django.models import Task
from cowscore_django.protocols import Exchange, RecordedRequest, RecordedResponse, interpret
from cowscore_django.redaction import Masker
from cowscore_django.suites import entries, get_task, placeholders
from cowscore_django.suites.problems import Mistake
from cowscore_django.transport.headers import ERROR_HEADER

if TYPE_CHECKING:
    import httpx

Script = list[dict[str, Any]]
Send = Callable[["httpx.Request"], "httpx.Response"]

_LONGEST_QUOTE = 300


def scripts(task: Task | str) -> list[Script]:
    """The task's alternatives, each a list of requests."""
    return entries.scripts_of((task if isinstance(task, Task) else get_task(task)).definition)


def perform(
    script: Script, client: "httpx.Client", send: Send | None = None, values: Mapping[str, Any] | None = None
) -> list["httpx.Response"]:
    """
    Send the script's requests in order, and raise TaskError at the first that fails. `values` are an instance's.

    This opens no session. The client, or `send`, must add the session's header, or the requests change real data.
    """
    player = Player(client, send or client.send, {} if values is None else values)
    return [player.play(step, f"Request {number} of the reference") for number, step in enumerate(script, 1)]


class Player:
    def __init__(self, client: "httpx.Client", send: Send, values: Mapping[str, Any]) -> None:
        self._client, self._send, self._values = client, send, values
        self._masker = Masker()
        self._masker.learn(client.headers.values())
        self.saved: dict[str, Any] = {}

    def play(self, step: Mapping[str, Any], called: str) -> "httpx.Response":
        import httpx

        from cowscore_django.transport.retry import send_with_retries

        masker = self._masker
        masker.data(step)  # teaches the masker any secret in this request
        name = f"{called} ({step['method']} {masker.prose(step['path'])})"
        try:
            response = send_with_retries(self._send, _build(step, {**self._values, **self.saved}, self._client))
            if problem := _failure(response, masker):
                raise Mistake(problem)
        except Mistake as mistake:
            raise TaskError(f"{name} failed: {masker.text(str(mistake))}") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise TaskError(f"{name} could not be sent: {masker.text(str(error) or type(error).__name__)}") from None
        if "save" in step:
            try:
                self.saved[step["save"]] = response.json()
            except ValueError:
                raise TaskError(f"{name} is to be saved, but its response is not JSON.") from None
        return response


def _build(step: Mapping[str, Any], saved: Mapping[str, Any], client: "httpx.Client") -> "httpx.Request":
    path = placeholders.fill(step["path"], saved, lambda text: quote(text, safe=""))
    if query := placeholders.fill(step.get("query"), saved):
        path += ("&" if "?" in path else "?") + urlencode(query, doseq=True)
    headers = {name: str(value) for name, value in placeholders.fill(step.get("headers", {}), saved).items()}
    body = {"json": placeholders.fill(step.get("json"), saved), "data": placeholders.fill(step.get("form"), saved)}
    request = client.build_request(step["method"], path, headers=headers, **body)
    if (request.url.scheme, request.url.netloc) != (client.base_url.scheme, client.base_url.netloc):
        raise Mistake("its path leads to another host.")
    return request


def exchange_of(response: "httpx.Response") -> Exchange:
    request, url = response.request, response.request.url
    return interpret(
        RecordedRequest(request.method, url.path, url.query.decode(), body=_json(request.read())),
        RecordedResponse(response.status_code, _json(response.content)),
    )


def _json(content: bytes) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(content)
    return None


def _failure(response: "httpx.Response", masker: Masker) -> str:
    """Why the response means that the request failed, with secrets masked. Empty if it succeeded."""
    status, exchange = response.status_code, exchange_of(response)
    if exchange.redirected_unhandled:
        location = masker.prose(response.headers.get("Location", ""))
        return f"it was redirected ({status}) to {location}, so nothing was done."
    if not exchange.failed:
        return ""
    try:
        said = json.dumps(masker.data(response.json()), ensure_ascii=False)
    except ValueError:
        said = "" if "html" in response.headers.get("Content-Type", "") else masker.prose(response.text[:5000])
    said = " ".join(said.split())
    said = f": {said[:_LONGEST_QUOTE]}{'…' * (len(said) > _LONGEST_QUOTE)}" if said else "."
    needs_login = status in (401, 403) and ERROR_HEADER not in response.headers
    return f"it answered {status}{said}" + " Give the host's credentials with --header." * needs_login
