"""Replay a task's `reference` requests on today's data, each alternative in a session of its own."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from django.db import transaction
from django.utils import timezone

from cowscore_django import sessions, suites
from cowscore_django.errors import TaskError
from cowscore_django.models import Reference, Session, Task
from cowscore_django.references import sending
from cowscore_django.references.playback import Script, perform, scripts
from cowscore_django.references.sending import NotInSession
from cowscore_django.suites import entries
from cowscore_django.transport.finishing import finish_session
from cowscore_django.transport.target import Target


def replay(task: Task | str, base_url: str | None = None, headers: Mapping[str, str] | None = None) -> list[Session]:
    """
    Replay each of the task's alternatives, in place of its previous replay.

    If one fails, it is stored as a flagged reference and its last successful replay stays in use. The other
    alternatives are still replayed, and then TaskError is raised. A task that needs an instance is left alone, since
    each of its sessions gets a replay of its own.
    """
    task = suites.get_task(task)
    replays = []
    for script in [] if suites.varies(task) else scripts(task):
        row = play(task, script, Target.from_values(base_url, headers))
        keep(row)
        replays.append(row)
    if failures := [f"{row.failure} See session {row.session_id}." for row in replays if row.failure]:
        raise TaskError(" ".join(failures))
    return [row.session for row in replays]


def play(
    task: Task,
    script: Script,
    target: Target,
    frozen: Mapping[str, Any] | None = None,
    values: Mapping[str, Any] | None = None,
    probed: bool = False,
) -> Reference:
    """
    Send one alternative's requests in a new session, and finish it. The Reference is created as retired, so that
    nothing is scored against it until `keep` is called. `frozen` and `values` are those of an instance.
    """

    def freeze(task: Task, role: str) -> dict[str, Any]:
        return {**frozen, "references": []} if frozen else suites.freeze(task, role)

    with sending.connect(target, [] if probed else script) as client:
        session = sessions.open_session(task, Session.Role.REFERENCE, "replay", freeze=freeze)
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
                perform(script, client, partial(sending.send_in_session, client, session), values)
            except NotInSession:
                raise
            except TaskError as error:
                row.failure = str(error)
            finish_session(session, score=False)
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
