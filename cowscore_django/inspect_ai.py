"""
Tasks, sessions and scores for Inspect AI. Give each part the same `Client`, which keeps the key and the credentials out
of Inspect's logs.
"""

import asyncio
import json
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from inspect_ai import Task
from inspect_ai import scorer as scoring
from inspect_ai.dataset import MemoryDataset, Sample
from inspect_ai.solver import Generate, Solver, TaskState, generate, solver, use_tools
from inspect_ai.tool import Tool, ToolError, tool
from inspect_ai.util import store

from cowscore_django.client import Attempt, Client
from cowscore_django.errors import UnknownTask
from cowscore_django.runs.agents.openapi_tools import OpenApiTools
from cowscore_django.runs.agents.tools import BadCall

__all__ = ["base_url", "cleanup", "dataset", "http_request", "scorer", "session", "task"]

_SESSION, _ADDRESS = "cowscore_session", "cowscore_base_url"
_attempts: dict[str, Attempt] = {}  # by session id, since a sample's store holds only JSON


def dataset(client: Client, slugs: Sequence[str] = (), tags: Iterable[str] = ()) -> MemoryDataset:
    """A sample for each task, or for those with one of these slugs and one of these tags."""
    every, tags = client.tasks(), set(tags)
    if unknown := set(slugs).difference(each["slug"] for each in every):
        raise UnknownTask(f"There is no task {min(unknown)!r}.")
    chosen = [each for each in every if (not slugs or each["slug"] in slugs) and (not tags or tags & set(each["tags"]))]
    if not chosen:
        raise UnknownTask("No task was chosen. Load some with `cowscore load FILE`, and check the tags.")
    samples = [Sample(each["prompt"], id=each["slug"], metadata={"tags": each["tags"]}) for each in chosen]
    return MemoryDataset(samples, name="cowscore")


def session(client: Client) -> Solver:
    """Opens the sample's session, and fills in its prompt. An epoch has the instance of that trial of a run."""

    @solver(name="cowscore_session")
    def opening() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            slug = str(state.sample_id)
            start = partial(client.attempt, slug, agent=str(state.model)[:200], seed=f"{slug} {state.epoch}")
            attempt = await asyncio.to_thread(start)
            _attempts[attempt.session["id"]] = attempt
            state.store.set(_SESSION, attempt.session["id"])
            state.store.set(_ADDRESS, attempt.base_url)
            state.user_prompt.text = attempt.prompt
            return state

        return solve

    return opening()


def base_url() -> str:
    """For a tool of your own: the current sample's address. It adds the session and the credentials."""
    if not (address := store().get(_ADDRESS)):
        raise RuntimeError("This sample has no session. Put `session(client)` before the solver that uses tools.")
    return str(address)


@tool
def http_request() -> Tool:
    async def execute(method: str, path: str, body: str = "") -> str:
        """
        Send one HTTP request to the application's API. You are signed in already.

        Args:
            method: GET, POST, PUT, PATCH or DELETE.
            path: Begins with /, and may end in a query string.
            body: The JSON body, as text.
        """
        tools = OpenApiTools({"paths": {}}, base_url(), lambda step: None)
        try:
            return await asyncio.to_thread(tools.execute, {"method": method, "path": path, "body": body}, "")
        except (BadCall, json.JSONDecodeError) as error:
            raise ToolError(str(error)) from error

    return execute


@scoring.scorer(metrics=[scoring.accuracy(), scoring.stderr()], name="cowscore")
def scorer() -> scoring.Scorer:
    """Finishes the session, with the model's last words as its answer. A fault of the host's is the sample's error."""

    async def score(state: TaskState, target: scoring.Target) -> scoring.Score:
        if not (attempt := _attempts.get(state.store.get(_SESSION, ""))):
            raise RuntimeError("This sample has no open session. Put `session(client)` first among the solvers.")
        try:
            finished = await asyncio.to_thread(attempt.finish, state.output.completion)
        finally:
            await cleanup(state)
        found: dict[str, Any] = finished["score"]
        figures = {name: found[name] for name in ("overall", "efficiency", "first_wrong")}
        return scoring.Score(
            value=scoring.CORRECT if found["passed"] else scoring.INCORRECT,
            answer=state.output.completion,
            explanation=found["feedback"],
            metadata={"session": finished["id"], **figures},
        )

    return score


async def cleanup(state: TaskState) -> None:
    """For a Task's `cleanup`: discards the session of a sample that was cut short."""
    if attempt := _attempts.pop(state.store.get(_SESSION, ""), None):
        await asyncio.to_thread(attempt.close)


def task(client: Client, slugs: Sequence[str] = (), tags: Iterable[str] = (), **options: Any) -> Task:
    """All of the above. `options` go to Inspect's Task: give a `solver`, or get `http_request` in a plain loop."""
    options = {"name": "cowscore", "solver": [use_tools(http_request()), generate()], "message_limit": 100, **options}
    return Task(dataset(client, slugs, tags), setup=session(client), scorer=scorer(), cleanup=cleanup, **options)
