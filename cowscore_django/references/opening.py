"""Open a session on a task that needs an instance: plant its set-up, draw its values, replay its reference."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from random import Random
from secrets import token_hex
from typing import Any
from uuid import UUID, uuid4

from cowscore_django import sessions, suites
from cowscore_django.errors import BadRequest, Conflict, TaskError
from cowscore_django.models import Reference, Session, Task
from cowscore_django.references import replays
from cowscore_django.references.planting import plant
from cowscore_django.references.playback import scripts
from cowscore_django.suites import entries, placeholders
from cowscore_django.suites.instances import names
from cowscore_django.suites.instances.variables import Instance
from cowscore_django.transport import remote
from cowscore_django.transport.target import Target

Frozen = dict[str, Any]
CALL = "instance"


def open_session(
    task: Task | str | None = None,
    role: str = "agent",
    agent: str = "",
    *,
    prompt: str = "",
    requested_by: str = "",
    headers: Mapping[str, str] | None = None,
    base_url: str | None = None,
    seed: str | int | None = None,
) -> Session:
    """
    If the task cannot be resolved on today's data, the session is `errored` from the start, with the reason.

    `prompt` and `requested_by` tell the reviewer what the agent was asked, and by whom. The requests of a task's
    `setup` are sent with `headers`, to `base_url` or else in this process or its session server.
    An equal `seed` draws equal `vars`.
    """
    if not isinstance(seed, str | int | None) or not str(seed).isprintable() or len(str(seed)) > 300:
        raise BadRequest("The seed is a number, or text of at most 300 characters.")
    target = Target.from_values(base_url, headers)
    freeze = partial(_freeze, target=target, seed=token_hex(8) if seed is None else str(seed))
    return sessions.open_session(task, role, agent, prompt=prompt, requested_by=requested_by, freeze=freeze)


def _freeze(task: Task, role: str, target: Target, seed: str) -> Frozen:
    if not suites.varies(task):
        return suites.freeze(task, role)
    # With a base URL, the session server's requests would come back to it, and it may have no thread left for them.
    if target.in_process and remote.is_needed():
        arguments = {"task": task.slug, "role": role, "headers": dict(target.headers), "seed": seed}
        with suppress(remote.Unreachable):
            answer = remote.call(CALL, uuid4(), arguments)
            if "error" in answer:
                raise TaskError(answer["error"])
            return dict(answer["frozen"])
    return _new_instance(task, role, target, seed)


def run_here(_: UUID, arguments: dict[str, Any]) -> dict[str, Any]:
    """The session server's side."""
    task, target = suites.get_task(arguments["task"]), Target.from_values(None, arguments["headers"])
    try:
        return {"frozen": _new_instance(task, arguments["role"], target, arguments["seed"])}
    except TaskError as error:
        return {"error": str(error)}


def _new_instance(task: Task, role: str, target: Target, seed: str) -> Frozen:
    from cowscore_django.transport.throwaway import delete_session

    can_replay = bool(scripts(task)) and bool(target.headers or not target.in_process)
    earlier = _earlier(task, role, seed, can_replay)
    instance, made = earlier or Instance(task, seed), list[Session]()
    try:
        if task.definition.get("setup") and not earlier:
            made.append(plant(instance, target))
        frozen = freeze(instance, role)
        if role == Session.Role.AGENT and (can_replay or not frozen["references"]):
            frozen["references"] += _replays(instance, frozen, target, made, required=can_replay)
        if earlier and role == Session.Role.AGENT and not (frozen["references"] or _judges_alone(task)):
            raise TaskError("The data has moved, so the reference answers another question. Record it again.")
    except BaseException:
        for session in reversed(made):
            delete_session(session)
        raise
    return frozen


def freeze(instance: Instance, role: str) -> Frozen:
    """On the real data, with the set-up's rows on top."""
    if instance.setup_id is None:
        return suites.freeze(instance.task, role, instance)
    try:
        return sessions.inspect(instance.setup_id, lambda: suites.freeze(instance.task, role, instance))
    except Conflict as clash:
        advice = "If a recorded reference rests on it, retire that and record another."
        raise TaskError(f"The set-up no longer fits the real data. {clash} {advice}") from clash


def _replays(
    instance: Instance, frozen: Frozen, target: Target, made: list[Session], required: bool
) -> list[dict[str, str]]:
    """Opened by hand without credentials, a session can do without them if its expectations are enough."""
    from cowscore_django.transport.throwaway import delete_session

    pinned = []
    for script in scripts(instance.task):
        row = replays.play(instance.task, script, target, frozen, instance.values)
        if not row.failure:
            made.append(row.session)
            pinned.append({"session_id": str(row.session_id), "stale": "", "flag": ""})
            continue
        delete_session(row.session)
        if required or not instance.task.definition.get("expect"):
            raise TaskError(row.failure)
    return pinned


def _judges_alone(task: Task) -> bool:
    return any(task.definition.get(key) for key in ("expect", "checks"))


def _earlier(task: Task, role: str, seed: str, can_replay: bool) -> Instance | None:
    """
    A reference that cannot be replayed is of use only on its own instance, so the session opens on that. With `vars`
    this would cost the task its variety, and is done only if nothing else can judge it.
    """
    has_vars, is_recording = bool(task.definition.get("vars")), role == Session.Role.REFERENCE
    if has_vars and (is_recording or can_replay or _judges_alone(task)):
        return None
    saved = {step["save"] for step in task.definition.get("setup", ()) if "save" in step}
    needed = {path for path in names.paths(task) if placeholders.name_of(path) in saved}
    replaced = can_replay or is_recording or _judges_alone(task)
    found = [
        stored
        for standing in suites.references_of(task)
        if standing.used and not (replaced and standing.kind == Reference.Kind.REPLAYED)
        if (stored := standing.session.frozen_task.get("instance"))
        if stored["steps"] == entries.digest(task.definition.get("setup", [])) and needed <= stored["values"].keys()
    ]
    if not found:
        return None
    chosen = Random(seed).choice(found)
    setup_id, values = chosen["setup"] and UUID(chosen["setup"]), {path: chosen["values"][path] for path in needed}
    return Instance(task, chosen["seed"], setup_id, values, dict(chosen["drawn"]))
