"""Send a task's `reference` requests with any httpx client."""

import json
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from cowscore_django.errors import TaskError
from cowscore_django.models import Task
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


def perform(script: Script, client: "httpx.Client", send: Send | None = None) -> list["httpx.Response"]:
    """
    Send the script's requests in order, and raise TaskError at the first that fails.

    This opens no session. The client, or `send`, must add the session's header, or the requests change real data.
    """
    import httpx

    from cowscore_django.transport.retry import send_with_retries

    masker = Masker()
    masker.learn(client.headers.values())
    saved: dict[str, Any] = {}
    responses = []
    for number, step in enumerate(script, 1):
        masker.data(step)  # teaches the masker any secret in this request
        name = f"Request {number} of the reference ({step['method']} {masker.prose(step['path'])})"
        try:
            response = send_with_retries(send or client.send, _build(step, saved, client))
            if problem := _failure(response, masker):
                raise Mistake(problem)
        except Mistake as mistake:
            raise TaskError(f"{name} failed: {masker.text(str(mistake))}") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise TaskError(f"{name} could not be sent: {masker.text(str(error) or type(error).__name__)}") from None
        if "save" in step:
            try:
                saved[step["save"]] = response.json()
            except ValueError:
                raise TaskError(f"{name} is to be saved, but its response is not JSON.") from None
        responses.append(response)
    return responses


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


def _failure(response: "httpx.Response", masker: Masker) -> str:
    """Why the response means that the request failed, with secrets masked. Empty if it succeeded."""
    status = response.status_code
    if status in (301, 307, 308):  # not 302 or 303, with which a form reports success
        location = masker.prose(response.headers.get("Location", ""))
        return f"it was redirected ({status}) to {location}, so nothing was done."
    if status < 400:
        return ""
    try:
        said = json.dumps(masker.data(response.json()), ensure_ascii=False)
    except ValueError:
        said = "" if "html" in response.headers.get("Content-Type", "") else masker.prose(response.text[:5000])
    said = " ".join(said.split())
    said = f": {said[:_LONGEST_QUOTE]}{'…' * (len(said) > _LONGEST_QUOTE)}" if said else "."
    needs_login = status in (401, 403) and ERROR_HEADER not in response.headers
    return f"it answered {status}{said}" + " Give the host's credentials with --header." * needs_login
