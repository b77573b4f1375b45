"""Replay a task's `reference` requests on today's data, each alternative in a session of its own."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from django.db import transaction
from django.utils import timezone

from cowscore_django import sessions, suites
from cowscore_django.errors import Disabled, TaskError, UnknownSession
from cowscore_django.models import Operation, Reference, Session, Task
from cowscore_django.references.playback import Script, perform, scripts
from cowscore_django.suites import entries
from cowscore_django.suites.problems import Mistake
from cowscore_django.transport.headers import SESSION_HEADER
from cowscore_django.transport.target import Target

if TYPE_CHECKING:
    import httpx

    from cowscore_django.transport.http import HostClient

_TIMEOUT = 120


class NotInSession(TaskError):
    """The host cannot be shown to run requests inside sessions. This is not recorded as a failure of the task."""


def replay(task: Task | str, base_url: str | None = None, headers: Mapping[str, str] | None = None) -> list[Session]:
    """
    Replay each of the task's alternatives, in place of its previous replay.

    If one fails, it is stored as a flagged reference and its last successful replay stays in use. The other
    alternatives are still replayed, and then TaskError is raised.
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
    """
    Send one alternative's requests in a new session, and finish it. The Reference is created as retired, so that
    nothing is scored against it until `keep` is called.
    """
    from cowscore_django.transport.http import HostClient

    with HostClient(Target.from_values(base_url, headers), _TIMEOUT) as client:
        _check_isolation(client, script)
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
            try:
                perform(script, client, lambda request: _send_in_session(client, request, session))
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
    """
    Put a replay into use, and retire earlier replays of the same requests. A failed replay retires only earlier
    failures.
    """
    with transaction.atomic():
        task = Task.objects.select_for_update(no_key=True).get(pk=row.task_id)  # two runs may replay at once
        if row.script not in map(entries.digest, scripts(task)):
            return  # the task was loaded again meanwhile
        earlier = Reference.objects.filter(task=task, kind=Reference.Kind.REPLAYED, script=row.script, retired_at=None)
        (earlier.exclude(failure="") if row.failure else earlier).update(retired_at=timezone.now())
        row.retired_at = None
        row.save(update_fields=["retired_at"])


def _check_isolation(client: "HostClient", script: Script) -> None:
    """
    Probe the script's paths with OPTIONS, before any request that could write. A front proxy may route each top-level
    folder to another server, so the first path in every such folder must pass.
    """
    from cowscore_django.transport.probe import NotIsolated, open_probe

    first_paths = {step["path"].partition("?")[0].split("/")[1]: step["path"] for step in reversed(script)}
    with open_probe(client) as probe:
        for path in first_paths.values():
            fixed_part = path.partition("${")[0].partition("?")[0]
            try:
                problem = probe.find_problem("OPTIONS", client.target.path + fixed_part)
            except NotIsolated as error:
                problem = str(error)
            if problem:
                raise NotInSession(f"Nothing was replayed: {problem}")


def _send_in_session(client: "HostClient", request: "httpx.Request", session: Session) -> "httpx.Response":
    from cowscore_django.transport.http import SAFE_METHODS, error_code, is_from_session
    from cowscore_django.transport.probe import explain_unisolated

    request.headers[SESSION_HEADER] = str(session.pk)
    response = client.send(request)
    code = error_code(response)
    if code in (UnknownSession.code, Disabled.code) or not (code or is_from_session(response, str(session.pk))):
        raise NotInSession(f"Nothing more was sent: {explain_unisolated(client.target, response)}")
    # A form redirects when it succeeds, but so does a view that wants a login. Success changes a row or a cookie.
    if response.status_code in (302, 303) and request.method not in SAFE_METHODS and not response.cookies:
        last = Operation.objects.filter(session=session).last()
        if last and not last.changes.exists():
            raise Mistake("it was redirected and changed nothing. If that is a login page, use --header.")
    return response
