"""Run a task's `setup` in a session of its own. Other sessions are then built on its journal."""

from contextlib import ExitStack
from functools import partial
from typing import Any

from cowscore_django.context import Active
from cowscore_django.errors import CowscoreError, TaskError
from cowscore_django.models import Session
from cowscore_django.references import sending
from cowscore_django.references.playback import Player
from cowscore_django.sessions import operations
from cowscore_django.sessions.lifecycle import setting_up
from cowscore_django.suites.expectations.subjects import blaming
from cowscore_django.suites.fields import find_model
from cowscore_django.suites.instances import filling, rows
from cowscore_django.suites.instances.variables import Instance
from cowscore_django.suites.problems import Mistake
from cowscore_django.suites.tenants import in_tenant
from cowscore_django.transport.target import Target


def plant(instance: Instance, target: Target) -> Session:
    """Gives the instance its `setup_id`, and the values that the steps save. Raises TaskError, and leaves nothing."""
    from cowscore_django.transport.throwaway import delete_session

    steps, session = instance.task.definition["setup"], None
    requests = [step for step in steps if "method" in step]
    try:
        with ExitStack() as stack:
            client = stack.enter_context(sending.connect(target, requests))
            session = stack.enter_context(setting_up(instance.task))
            instance.setup_id = session.pk
            player = Player(client, partial(sending.send_in_session, client, session), instance.values)
            for number, step in enumerate(steps, 1):
                _take(step, f"Step {number} of the set-up", instance, player, session)
    except BaseException:
        if session:
            delete_session(session)
        instance.setup_id = None
        raise
    return session


def _take(step: dict[str, Any], name: str, instance: Instance, player: Player, session: Session) -> None:
    try:
        if "method" not in step:
            operations.run(session.pk, partial(_through_the_orm, step, name, instance))
            return
        player.play(step, name)
        if "save" in step:
            instance.save_response(step["save"], player.saved[step["save"]])
    except TaskError:
        raise
    except (CowscoreError, Mistake) as error:
        raise TaskError(f"{name} failed: {error}") from error


def _through_the_orm(step: dict[str, Any], name: str, instance: Instance, active: Active) -> None:
    label = step.get("create") or step["one"]
    active.draft.label, active.draft.status_code = f"{'create' if 'create' in step else 'find'} {label}", 200
    with in_tenant(instance.task.definition.get("tenant")), blaming(name, "failed"):
        if "one" in step:
            instance.draw(step["save"], step)
            return
        model = find_model(label)
        row = rows.create(model, filling.lookups(model, step.get("values", {}), instance.values))
        if "save" in step:
            instance.save_row(step["save"], row)
