"""HTTP clients for evalsite's API and for the control API."""

from typing import Any

import httpx

from devtools.services.processes import wait_until

Document = dict[str, Any]


def token(user: str) -> str:
    """The API token that `manage.py seed` gives a user."""
    return f"evalsite-token-{user}"


def client(url: str, user: str | None = None, session: object = None, **options: Any) -> httpx.Client:
    """`session` is an id, a session, or a document of the control API."""
    headers = {"Authorization": f"Token {token(user)}"} if user else {}
    if session is not None:
        headers["X-Agent-Session-Id"] = session_id(session)
    headers.update(options.pop("headers", {}))
    # Plain HTTP on loopback needs no proxy, and loading the certificates would take longer than most requests.
    limits = httpx.Limits(keepalive_expiry=1)  # gunicorn closes a connection after two idle seconds
    options = {"timeout": 60, "trust_env": False, "verify": False, "limits": limits, **options}
    return httpx.Client(base_url=url, headers=headers, **options)


def session_id(session: object) -> str:
    return str(session["id"] if isinstance(session, dict) else getattr(session, "pk", session))


class Control:
    """The control API. A refusal raises; use `request` to look at one."""

    def __init__(self, http: httpx.Client, key: str, prefix: str = "/_cowscore/") -> None:
        self._http = http
        self._key = key
        self._prefix = prefix

    def request(self, method: str, path: str, **options: Any) -> httpx.Response:
        headers = {"Authorization": f"Bearer {self._key}", **options.pop("headers", {})}
        return self._http.request(method, f"{self._prefix}api/{path}", headers=headers, **options)

    def open(self, **body: str) -> str:
        """Open a session, with any of `task`, `role` and `agent`, and return its id."""
        return session_id(self._document("POST", "sessions", json=body))

    def get(self, session: object) -> Document:
        return self._document("GET", f"sessions/{session_id(session)}")

    def finish(self, session: object, **body: str) -> Document:
        return self._document("POST", f"sessions/{session_id(session)}/finish", json=body)

    def score(self, session: object, **body: str) -> Document:
        """Finish an agent's session at a task, and wait for its score (or its error)."""
        self.finish(session, **body)

        def settled() -> Document | None:
            document = self.get(session)
            return None if document["status"] == "finished" else document

        return wait_until(settled, "the session to be scored; is a Celery worker running?")

    def _document(self, method: str, path: str, **options: Any) -> Document:
        response = self.request(method, path, **options)
        if not response.is_success:
            message = f"{method} {path} answered {response.status_code}: {response.text[:500]}"
            raise httpx.HTTPStatusError(message, request=response.request, response=response)
        return dict(response.json())
