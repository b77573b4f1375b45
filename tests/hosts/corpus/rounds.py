"""Play a host's cases: each task's reference, then production's work, then each attempt."""

import json
from dataclasses import dataclass

import httpx

from tests.hosts.corpus.cases import Label

USERS = ("ada", "bob", "cleo")


@dataclass(frozen=True)
class Played:
    """A finished session. A reference has no label."""

    name: str
    label: Label | None
    faulty: int | None
    document: dict


class Round:
    """Unless `scored`, the sessions have no task, so the requests are tried and nothing is judged."""

    def __init__(self, host, settings, scored=True):
        host.start(settings)
        self.host, self.scored = host, scored
        self.credentials = {}
        for user in USERS:
            with host.client(host.url, host.ids) as api:
                self.credentials[user] = api.log_in(user)
        with self._client("cleo") as api:
            api.furnish()

    def play(self):
        for task in self.host.tasks:
            yield self._reference(task)
            self._production(task.between)
            for attempt in task.attempts:
                yield self._attempt(task, attempt)

    def _reference(self, task):
        session = self._open(task, role="reference")
        with self._client("ada", session) as api:
            task.reference(api)
        return Played(f"{task.name}.reference", None, None, self.host.control.finish(session))

    def _attempt(self, task, attempt):
        name, session, control = f"{task.name}.{attempt.__name__}", self._open(task), self.host.control
        with self._client(attempt.label.user, session, lambda: self._production(task.during)) as api:
            try:
                attempt(api)
                # Production stands still until the score is in.
                document = control.score(session) if self.scored else control.finish(session)
            except (AssertionError, httpx.HTTPStatusError):
                if (document := control.get(session))["status"] != "conflicted":
                    raise
                return Played(name, attempt.label, api.faulty, document)
        assert len(document["operations"]) == api.count, f"{name}: the journal and the label count differently"
        return Played(name, attempt.label, api.faulty, document)

    def _production(self, work):
        with self._client("cleo") as api:
            work(api)
            api.bustle()

    def _open(self, task, **body):
        return self.host.control.open(task=task.name.lower(), **body) if self.scored else self.host.control.open()

    def _client(self, user, session=None, after_first_write=None):
        return self.host.client(self.host.url, self.host.ids, session, after_first_write, **self.credentials[user])


def learn(host):
    """The settings that `cowscore learn` proposes from the sessions so far."""
    done = host.manage("cowscore", "learn", "--json")
    assert not done.returncode, done.stderr
    print(done.stdout)
    return {key: value for key, value in json.loads(done.stdout)["settings"].items() if value}


def learn_and_play(host):
    """The learnt settings, and the round that was played with them."""
    played = list(Round(host, {}).play())
    if settings := learn(host):
        played = list(Round(host, settings).play())
    return settings, played
