"""Replay a task's `reference` requests on today's data, each alternative in a session of its own."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils import timezone

from cowscore_django import sessions, suites
from cowscore_django.errors import TaskError
from cowscore_django.models import Operation, Reference, Session, Task
from cowscore_django.references.playback import Script, patiently, perform, scripts
from cowscore_django.references.target import ERROR_HEADER, SESSION_HEADER, client_for
from cowscore_django.suites import entries
from cowscore_django.suites.problems import Mistake

if TYPE_CHECKING:
    import httpx

_READS = ("GET", "HEAD", "OPTIONS")


class NotInSession(TaskError):
    """The host cannot be shown to run requests inside sessions, so it says nothing of the task."""


def replay(task: Task | str, base_url: str | None = None, headers: Mapping[str, str] | None = None) -> list[Session]:
    """
    Each replay replaces the last one of the same requests. If a request fails, the others are still replayed, the last
    sound replay stays, the failed one is kept as a flagged reference, and TaskError is raised.
    """
    task = suites.get_task(task)
    replays = []
    for script in scripts(task):
        row = play(task, script, base_url, headers)
        keep(row)
        replays.append(row)
    if failures := [f"{row.failure} See session {row.session_id}." for row in replays if row.failure]:
        raise TaskError(" ".join(failures))
    return [row.session for row in replays]


def play(task: Task, script: Script, base_url: str | None, headers: Mapping[str, str] | None) -> Reference:
    """A finished session, which is retired from the start, so that nothing is scored against it until it is kept."""
    with client_for(base_url, headers) as client:
        _prove(client, script)
        session = sessions.open_session(task, Session.Role.REFERENCE, "replay")
        if session.status != Session.Status.OPEN:
            session.delete()
            raise TaskError(session.reason)
        try:
            row = Reference.objects.create(
                task=task,
                session=session,
                kind=Reference.Kind.REPLAYED,
                script=entries.digest(script),
                retired_at=timezone.now(),
            )
            client.cookies.clear()
            try:
                perform(script, client, lambda request: _send_inside(client, request, session))
            except NotInSession:
                raise
            except TaskError as error:
                row.failure = str(error)
            sessions.finish_session(session, score=False)
        except BaseException:
            sessions.discard_session(session, "The replay was cut short.")
            raise
    if session.status != Session.Status.FINISHED:
        row.failure = row.failure or session.reason
    row.save(update_fields=["failure"])
    return row


def keep(row: Reference) -> None:
    """Make a replay one of its task's references, in place of the last of its kind."""
    with transaction.atomic():
        task = Task.objects.select_for_update(no_key=True).get(pk=row.task_id)  # two runs may replay at once
        if row.script not in map(entries.digest, scripts(task)):
            return  # the task was loaded again meanwhile
        earlier = Reference.objects.filter(task=task, kind=Reference.Kind.REPLAYED, script=row.script, retired_at=None)
        (earlier.exclude(failure="") if row.failure else earlier).update(retired_at=timezone.now())
        row.retired_at = None
        row.save(update_fields=["retired_at"])


def forget(session: Session) -> None:
    sessions.discard_session(session)
    Session.objects.filter(pk=session.pk).delete()


def _prove(client: "httpx.Client", script: Script) -> None:
    """
    Show that requests to this address end up in this database's journal, before anything is sent that could write.
    A proxy can route by path, so each top folder is asked. The questions go in a session of their own.
    """
    import httpx

    folders = {step["path"].partition("?")[0].split("/")[1]: step["path"] for step in reversed(script)}
    probe = sessions.open_session(agent="probe")
    try:
        for path in folders.values():
            request = client.build_request("OPTIONS", path.partition("${")[0].partition("?")[0])
            before = sessions.get_session(probe).operation_count
            try:
                response = patiently(lambda again: _send_inside(client, again, probe), request)
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                raise NotInSession(f"{_address(client)} cannot be reached: {error or type(error).__name__}.") from None
            if sessions.get_session(probe).operation_count == before:
                raise NotInSession(_outside(client, response))
    finally:
        forget(probe)


def _send_inside(client: "httpx.Client", request: "httpx.Request", session: Session) -> "httpx.Response":
    request.headers[SESSION_HEADER] = str(session.pk)
    response = client.send(request)
    refused = response.headers.get(ERROR_HEADER)
    if refused in ("unknown_session", "disabled") or not (
        refused or response.headers.get(SESSION_HEADER) == str(session.pk)
    ):
        raise NotInSession(_outside(client, response))
    if response.status_code in (302, 303) and request.method not in _READS and not response.cookies:
        last = Operation.objects.filter(session=session).last()
        if last and not last.changes.exists():
            raise Mistake("it was redirected and changed nothing. If that is a login page, use --header.")
    return response


def _outside(client: "httpx.Client", response: "httpx.Response") -> str:
    code = response.headers.get(ERROR_HEADER)
    cause = {
        "unknown_session": "It uses another database than this command does.",
        "disabled": "cowscore is disabled there.",
        None: "Check that it has AgentSessionMiddleware, and that no proxy drops the header.",
    }.get(code, f"It refused with {code}.")
    asked = f"{response.request.method} {response.request.url.path} ({response.status_code})"
    return f"{_address(client)} answered {asked} from outside the session, so nothing more was sent. {cause}"


def _address(client: "httpx.Client") -> str:
    return f"{client.base_url.scheme}://{client.base_url.netloc.decode()}"
