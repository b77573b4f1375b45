"""evalsite's suite, after production has worked on the data."""

import json
import random
import sys
from datetime import date, timedelta

import pytest

TOKEN = ("--header", "Authorization: Token evalsite-token-agent")


def edit_at_random(api, chance, known):
    """One write, by a person. False if the host refused it. `known` has the keys of the rows of each kind."""

    def pick(kind):
        return chance.choice(known[kind] or [0])

    word = f"w{chance.randrange(10**6)}"
    changes = [
        lambda: {"title": word},
        lambda: {"state": chance.randint(1, 6)},
        lambda: {"priority": chance.choice(["none", "low", "medium", "high", "urgent"])},
        lambda: {"labels": [pick("labels")]},
        lambda: {"assignees": chance.sample(range(1, 9), chance.randrange(3))},
        lambda: {"due_date": str(date.today() + timedelta(chance.randint(-20, 20)))},
    ]
    writes = {
        lambda: api.patch(f"/api/issues/{pick('issues')}/", json=chance.choice(changes)()): 12,
        lambda: api.post("/api/issues/", json={"project": chance.randint(1, 3), "title": word}): 4,
        lambda: api.delete(f"/api/issues/{pick('issues')}/"): 2,
        lambda: api.post("/api/comments/", json={"issue": pick("issues"), "body": word}): 2,
        lambda: api.post("/api/labels/", json={"name": word}): 1,
        lambda: api.patch(
            f"/api/{(kind := chance.choice(['labels', 'projects']))}/{pick(kind)}/", json={"name": word}
        ): 1,
        lambda: api.delete(f"/api/{(kind := chance.choice(['labels', 'cycles']))}/{pick(kind)}/"): 1,
    }
    response = chance.choices(list(writes), list(writes.values()))[0]()
    _, _, kind, key, *_ = response.url.path.split("/")
    if response.status_code == 201 and kind in known:
        known[kind].append(response.json()["id"])
    elif response.status_code in (204, 404) and int(key) in known[kind]:
        known[kind].remove(int(key))
    return response.is_success


@pytest.fixture(scope="module")
def busy(module_launch):
    site = module_launch.site(env={"EVALSITE_EAGER_TASKS": "1"})
    server, chance, done = module_launch.server(site, workers=2), random.Random(15), 0
    site.cowscore("load", "fixtures/tasks", check=True)
    person = server.client("maintainer")
    kinds = {"issues": 34, "labels": 9, "projects": 3, "cycles": 5}
    known = {kind: list(range(1, count + 1)) for kind, count in kinds.items()}
    while done < 500:
        done += edit_at_random(person, chance, known)
    return server


@pytest.mark.slow
def test_check_finds_nothing_but_the_free_wording(busy, unchanged):
    with unchanged(busy.site.database):
        report = json.loads(busy.site.cowscore("check", *TOKEN, "--json").stdout)
    assert [task for task in report["tasks"] if task["problems"]] == []
    warned = [(task["task"], each["detail"]) for task in report["tasks"] for each in task["warnings"]]
    assert [slug for slug, _ in warned] == ["answer-a-complaint"], warned
    assert 'with "Something else" for body' in warned[0][1]
    assert busy.site.database.query("SELECT count(*) FROM cowscore_session") == [(0,)]


@pytest.mark.slow
def test_a_right_agent_passes_with_parallel_trials(busy, unchanged):
    agent = ("--agent", f"{sys.executable} -m tests.tasks.agent", "--base-url", busy.url, *TOKEN)
    with unchanged(busy.site.database):
        done = busy.site.cowscore("run", "--label=right", "--trials=2", "--concurrency=4", *agent)
    assert "22 of 22 passed" in done.stdout, done.stdout + done.stderr
    query = "SELECT count(DISTINCT frozen_task ->> 'prompt') FROM cowscore_session WHERE role = 'agent'"
    assert busy.site.database.query(query)[0][0] > 11  # the trials of a task differ
