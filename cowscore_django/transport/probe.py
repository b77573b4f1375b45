"""Prove, before anything is written, that a server runs our middleware on our database."""

import posixpath
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from uuid import uuid4

import httpx

from cowscore_django.errors import CowscoreError, Rejected, UnknownSession
from cowscore_django.transport.headers import LABEL_HEADER, SESSION_HEADER
from cowscore_django.transport.http import HostClient, error_code, error_detail, is_from_session
from cowscore_django.transport.retry import send_with_retries
from cowscore_django.transport.target import Target

PROBE_AGENT = "probe"
_TIMEOUT = 30


class NotIsolated(CowscoreError):
    """The server cannot be shown to run requests inside sessions."""

    code = "not_isolated"


class Probe:
    """Sends read-only requests in a throwaway session. Its paths start at the server's root, not at the base URL."""

    def __init__(self, client: HostClient, session_id: str, is_journalled: Callable[[str], bool]) -> None:
        self._client, self._session_id, self._is_journalled = client, session_id, is_journalled

    def send(self, method: str, path: str) -> httpx.Response:
        target = self._client.target
        headers = {SESSION_HEADER: self._session_id, LABEL_HEADER: uuid4().hex}
        try:
            request = self._client.build_request(method, target.origin + path, headers=headers)
            response = send_with_retries(self._client.send_raw, request)
            response.read()
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            cause = str(error) or type(error).__name__
            raise NotIsolated(f"{target.url} does not answer ({cause}). Is it up?") from error
        return response

    def find_problem(self, method: str, path: str) -> str:
        """Send a request, and say why it does not prove isolation. Returns "" if it reached our journal."""
        target, response = self._client.target, self.send(method, path)
        label = response.request.headers[LABEL_HEADER]
        journalled = self._is_journalled(label)
        if journalled and error_code(response) == Rejected.code:
            return ""  # a policy may forbid the probe's own request, and only our middleware could have applied it
        if _redirects_to_https(response, journalled):
            return f"{target.url} redirects to HTTPS. Give its https:// address."
        if error_code(response) or not is_from_session(response, self._session_id):
            return explain_unisolated(target, response)
        if response.status_code == 400 and re.search(rb"DisallowedHost|<title>Bad Request \(400\)", response.content):
            return (
                f"{target.url} answers 400 to a plain {method}. Is its name in ALLOWED_HOSTS? If not, give "
                "--header 'Host: the.name'."
            )
        if not journalled:
            return (
                f"{target.url} answered {_describe(response)} from outside the session: it sends {SESSION_HEADER} "
                "back, but our request is not in this database's journal."
            )
        return ""


@contextmanager
def verified(target: Target, open_probe: Callable[[HostClient], AbstractContextManager[Probe]]) -> Iterator[Probe]:
    """Raise NotIsolated unless the target isolates. For a run, where the paths that the agent will use are unknown."""
    with HostClient(target, _TIMEOUT) as client, open_probe(client) as probe:
        try:
            problems = []
            for path in _unused_paths(target):
                problems.append(probe.find_problem("GET", path))
                if not problems[-1]:
                    break
            else:
                raise NotIsolated(problems[0])
            yield probe
        except NotIsolated as error:
            raise NotIsolated(f"Nothing was run: {error}") from error


def explain_unisolated(target: Target, response: httpx.Response) -> str:
    """Advice on a response that refuses the session, or that lacks the session's header."""
    code = error_code(response)
    if code == UnknownSession.code:
        return f"{target.url} uses another database: it does not know a session that was just opened here."
    if code:
        return f"{target.url} refuses sessions ({code}): {error_detail(response.status_code, response.content)}"
    return (
        f"{target.url} does not isolate: it answered {_describe(response)} from outside the session. Put "
        f"AgentSessionMiddleware first in its MIDDLEWARE and restart it, and see that no proxy drops {SESSION_HEADER}."
    )


def _describe(response: httpx.Response) -> str:
    return f"{response.request.method} {response.request.url.path} ({response.status_code})"


def _redirects_to_https(response: httpx.Response, journalled: bool) -> bool:
    """A view may redirect to an external login page. That is not an upgrade to HTTPS, which keeps the path."""
    url, location = response.request.url, response.headers.get("Location", "")
    is_upgrade = not journalled or location.endswith(url.raw_path.decode())
    return url.scheme == "http" and location.startswith("https://") and is_upgrade


def _unused_paths(target: Target) -> list[str]:
    """
    Paths that should match no view. A front proxy may send only some folders to Django, so several are tried,
    starting with the folder that holds URL_PREFIX.
    """
    beside_prefix = posixpath.dirname(target.url_prefix.rstrip("/")).rstrip("/")
    folders = [beside_prefix if beside_prefix.startswith(target.path) else target.path + beside_prefix, target.path]
    return [f"{folder}/cowscore-probe/" for folder in dict.fromkeys([*folders, f"{target.path}/api"])]
