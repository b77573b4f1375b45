"""The control API from Python. It needs an address and a key, and neither Django's settings nor a database."""

import os
import threading
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import quote

import httpx

from cowscore_django import errors
from cowscore_django.errors import BadKey, BadRequest, CowscoreError, TaskError
from cowscore_django.runs.proxy.server import TrialProxy
from cowscore_django.transport import probe
from cowscore_django.transport.http import HostClient, error_code, error_detail
from cowscore_django.transport.retry import send_with_retries
from cowscore_django.transport.target import Target

__all__ = ["Attempt", "Client"]

Json = dict[str, Any]

_TIMEOUT = 300
_ERRORS = {
    each.code: each
    for each in reversed(vars(errors).values())
    if isinstance(each, type) and issubclass(each, CowscoreError) and "code" in vars(each)
} | {BadRequest.code: BadRequest}


class Client:
    """
    `url` is the site's root, and `key` its API_KEY, by default from COWSCORE_API_KEY. `headers` are the host's own
    credentials: they go with a task's requests and an attempt's. Sessions are plain dicts, as the API gives them.
    """

    def __init__(
        self, url: str, key: str | None = None, *, prefix: str = "/_cowscore/", headers: Mapping[str, str] | None = None
    ) -> None:
        if not (key := (key or os.environ.get("COWSCORE_API_KEY", "")).strip()):
            raise BadKey("Give the control API's key, or set COWSCORE_API_KEY.")
        self._key, self._prefix = key, f"/{prefix.strip('/')}/"
        self.target = self.guarded(Target.from_values(url, headers))
        host = {name: value for name, value in self.target.headers.items() if name.lower() == "host"}
        self._control = Target.from_values(url, {**host, "Authorization": f"Bearer {key}"})
        self._is_verified, self._replayed, self._lock = False, set[str](), threading.Lock()

    def __repr__(self) -> str:
        return f"<Client {self.target.url}>"

    def guarded(self, target: Target) -> Target:
        """The target, for an agent that must get neither the key nor the API."""
        return replace(target, prefix=self._prefix, secrets=target.secrets | {self._key})

    def request(self, method: str, path: str, body: Json | None = None, /, **query: Any) -> Json:
        """`path` follows `api/`. A refusal raises its class from `cowscore_django.errors`."""
        address = f"{self._control.url}{self._prefix}api/{path}"
        try:
            with HostClient(self._control, _TIMEOUT) as http:
                response = send_with_retries(http.send, http.build_request(method, address, json=body, params=query))
        except httpx.HTTPError as error:
            raise CowscoreError(f"{self._control.url} does not answer ({error or type(error).__name__}).") from None
        if code := error_code(response):
            refusal = _ERRORS.get(code, CowscoreError)(error_detail(response.status_code, response.content))
            refusal.code = code
            raise refusal
        with suppress(ValueError):
            if response.is_success and isinstance(document := response.json(), dict):
                return document
        advice = "Is this the site's root, and its URL_PREFIX?" if response.status_code < 500 else "See the host's log."
        raise CowscoreError(f"{address} answered {response.status_code}, and not as the control API does. {advice}")

    def tasks(self) -> list[Json]:
        """Each has `slug`, `prompt` and `tags`. A session has the prompt with its values filled in."""
        return list(self.request("GET", "tasks")["tasks"])

    def open_session(self, task: str | None = None, role: str = "agent", agent: str = "", **more: Any) -> Json:
        """It also takes `prompt`, `requested_by`, `seed`, `headers` and `evaluation`."""
        body = {"task": task, "role": role, "agent": agent, "headers": dict(self.target.headers), **more}
        return self.request("POST", "sessions", body)

    def get_session(self, session: Json | str) -> Json:
        return self.request("GET", _path(session))

    def finish_session(self, session: Json | str, answer: str | None = None, **more: Any) -> Json:
        """With `score=True` it is scored before this returns, and otherwise by a worker."""
        return self.request("POST", f"{_path(session)}/finish", {"answer": answer, **more})

    def discard_session(self, session: Json | str) -> Json:
        """Of one that is still open."""
        return self.request("POST", f"{_path(session)}/discard")

    def attempt(self, task: str, *, agent: str = "", seed: str | int | None = None) -> "Attempt":
        """A try at a task, to use in a `with` block. It is an evaluation, so it does not wait for review."""
        with self._lock:
            if not self._is_verified:
                with self.verified(self.target):
                    self._is_verified = True
            if task not in self._replayed:
                self.request("POST", f"tasks/{quote(task, safe='')}/replay", {"headers": dict(self.target.headers)})
                self._replayed.add(task)
        session = self.open_session(task, agent=agent, seed=seed, evaluation=True)
        if session["status"] != "open":
            raise TaskError(session["reason"])
        return Attempt(self, session)

    def verified(self, target: Target) -> AbstractContextManager[probe.Probe]:
        """Raises unless requests to the target run inside this site's sessions."""
        return probe.verified(target, self._open_probe)

    @contextmanager
    def _open_probe(self, http: HostClient) -> Iterator[probe.Probe]:
        session = self.request("POST", "sessions", {"agent": probe.PROBE_AGENT, "evaluation": True})

        def is_journalled(label: str) -> bool:
            return any(operation["label"] == label for operation in self.get_session(session)["operations"])

        try:
            yield probe.Probe(http, session["id"], is_journalled)
        finally:
            self.discard_session(session)


class Attempt:
    """
    `base_url` is a loopback address that adds the session and the credentials to every request. Leaving the block
    without `finish` discards the session.
    """

    def __init__(self, client: Client, session: Json) -> None:
        self._client, self._stack = client, ExitStack()
        self.session, self.prompt = session, str(session["prompt"])
        self._proxy = self._stack.enter_context(TrialProxy(client.target, session["id"], _TIMEOUT))
        self.base_url = self._proxy.url

    def __enter__(self) -> "Attempt":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._stack.close()
        if self.session["status"] == "open":
            with suppress(CowscoreError):
                self.session = self._client.discard_session(self.session)

    def finish(self, answer: str | None = None) -> Json:
        """The scored session. Raises if it has no score, or the host failed: that says nothing about the agent."""
        self._stack.close()
        answer = answer and self._proxy.rewriter.to_host_urls(answer)
        self.session = self._client.finish_session(self.session, answer, score=True)
        if fault := self._proxy.upstream.fault or (self.session["score"] is None and self.session["reason"]):
            raise CowscoreError(fault)
        return self.session


def _path(session: Json | str) -> str:
    return f"sessions/{quote(str(session['id'] if isinstance(session, dict) else session), safe='')}"
