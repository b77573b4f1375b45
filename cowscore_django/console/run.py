"""`run`, with the agent on this machine and everything else on the site. `runs/runner/remote.py` is the other half."""

import os
import socket
import threading
import time
from argparse import Namespace
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from cowscore_django.console.reports import show_table
from cowscore_django.console.sites import connect
from cowscore_django.errors import CowscoreError, NotOpen
from cowscore_django.output import Output, plain
from cowscore_django.runs import options as shared
from cowscore_django.runs.agents.transcripts import within_a_body

if TYPE_CHECKING:
    from cowscore_django.client import Client
    from cowscore_django.runs.agents.launcher import AgentLauncher

Json = dict[str, Any]

_RENEW_SECONDS = 4.0


def handle(options: Namespace, out: Output) -> int | None:
    from cowscore_django.runs.agents.launcher import AgentLauncher

    shared.check_run_options(options)
    agent = shared.agent_from(options)
    client, target = connect(options, options.header)
    run = None
    try:
        with shared.sigterm_as_interrupt():
            launcher = AgentLauncher.prepare(agent, target, client.verified(target))
            plan = {"tasks": options.task, "tags": options.tag} | asdict(launcher.description)
            plan |= {name: getattr(options, name) for name in ("label", "trials", "timeout", "resume", "retry_errors")}
            del plan["agent_name"]
            run = client.request("POST", "runs", plan)
            for warning in (*run["warnings"], *agent.warnings):
                out.warn(warning)
            for slug in run["tasks"]:
                client.request("POST", f"runs/{run['id']}/prepare", {"task": slug, "headers": dict(target.headers)})
            _Runner(client, launcher, run, out).run(options.concurrency)
    except KeyboardInterrupt:
        if run:
            _report(client, options, out)
        return shared.stopped(out)
    return _report(client, options, out)


def _report(client: "Client", options: Namespace, out: Output) -> int | None:
    if options.junit:
        shared.write_junit(options.junit, client.request("GET", "report", label=options.label, format="junit")["text"])
    return shared.run_status(show_table(client, "report", out, label=options.label, brief="1"), options, out)


class _Runner:
    def __init__(self, client: "Client", launcher: "AgentLauncher", run: Json, out: Output) -> None:
        self._client, self._launcher, self._run, self._out = client, launcher, run, out
        self._stopping, self._done = threading.Event(), threading.Event()

    def run(self, concurrency: int) -> None:
        """However this returns, no agent is left running, and every unfinished trial can be resumed."""
        with ThreadPoolExecutor(concurrency) as pool:
            try:
                workers = [pool.submit(self._work) for _ in range(concurrency)]
                for worker in wait(workers, return_when=FIRST_EXCEPTION).done:
                    worker.result()
            finally:
                self._stopping.set()
                self._done.set()

    def _work(self) -> None:
        asking = {"headers": dict(self._launcher.target.headers), "worker": f"{socket.gethostname()}:{os.getpid()}"}
        while not self._done.is_set():
            answer = self._client.request("POST", f"runs/{self._run['id']}/next", asking)
            if answer["trial"]:
                answer = self._attempt(answer)
            elif answer["unfinished"] and "ended" not in answer:
                self._done.wait(2)  # another's trial may come back, or a killed runner's claim run out
            if (ended := answer.get("ended")) and not self._out.as_json:
                self._out.errors.print(plain(f"{ended['name']}: {ended['status'].replace('_', ' ')}"), soft_wrap=True)
            if answer.get("unfinished") == 0:
                self._done.set()

    def _attempt(self, trial: Json) -> Json:
        from cowscore_django.transport.probe import NotIsolated

        def call(route: str, **body: Any) -> Json:
            return self._client.request("POST", f"trials/{trial['trial']}/{route}", {"ticket": trial["ticket"], **body})

        renewed, lost = time.monotonic(), False

        def cancelled() -> bool:
            nonlocal renewed, lost
            if time.monotonic() - renewed > _RENEW_SECONDS:
                with suppress(CowscoreError):  # the claim outlasts a few of these
                    lost = not call("renew")["held"]
                renewed = time.monotonic()
            return lost or self._stopping.is_set()

        result = self._launcher.attempt(
            trial["session"], trial["task"], trial["prompt"], self._run["timeout"], cancelled
        )
        if cancelled() and result.fields["exit_code"] is None:
            return call("release")
        result.fields["transcript"] = within_a_body(result.fields["transcript"])
        try:
            answer = call("result", **asdict(result))
        except NotOpen:
            answer = {}
        if result.escaped:
            raise NotIsolated(f"The run was stopped. {result.fields['reason']}")
        return answer
