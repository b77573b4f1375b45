"""
The same generated requests go to a twin database for real, and to a session that is rebuilt at random points.

DIFFERENTIAL_OPERATIONS sets how many each kind of server gets, and DIFFERENTIAL_SEED which.
"""

import ast
import os
import random
from pathlib import Path

import pytest

from tests.lab import host

OPERATIONS = int(os.environ.get("DIFFERENTIAL_OPERATIONS", 275))
SEED = int(os.environ.get("DIFFERENTIAL_SEED", 1))
PER_SESSION = 25
ROUTES = ["autocommit"] * 6 + ["atomic"] * 3 + ["stream", "async"]


@pytest.fixture(scope="module")
def twin(module_launch):
    site = module_launch.site(empty=True, settings="tests.lab.settings", env={"LAB_WITHOUT_COWSCORE": "1"})
    return module_launch.server(host.create(site), options=["--threads=2"])


def operation_names():
    # Read rather than imported: the lab's models do not belong in this process, which has evalsite's settings.
    tree = ast.parse(Path(host.__file__).with_name("operations.py").read_text())
    return [node.name for node in tree.body if getattr(node, "decorator_list", None)]


def compare_a_session(lab, twin, number, seed):
    """Returns each request's operation and status, and whether a rebuild was forced after it."""
    names, real, dice = operation_names(), twin.client(user=None), random.Random(f"{seed} {number}")
    host.reseed(twin.site)
    visitor, paths, seen = host.Visitor(lab), [], []
    # A few kinds at a time meet each other's rows more often than all of them would.
    kinds = [names[(number * 3 + step) % len(names)] for step in range(3)] + dice.sample(names, 3)
    for step in range(PER_SESSION):
        route, name = (dice.choice(ROUTES), dice.choice(kinds)) if step >= 3 else ("autocommit", kinds[step])
        paths.append(f"/{route}/{name}/{dice.randrange(10**9)}")
        story = f"session {number}: {' '.join(paths)}"
        expected, actual = real.post(paths[-1]), visitor.client.post(paths[-1])
        assert (actual.status_code, actual.text) == (expected.status_code, expected.text), story
        if rebuilt := dice.random() < 0.3:
            visitor.let_go()
        state = visitor.client.get("/state").json()
        assert state.get("result", state) == real.get("/state").json()["result"], story
        seen.append((name, actual.status_code, rebuilt))
    lab.control.finish(visitor.id)
    return seen


@pytest.mark.parametrize("lab", ["wsgi", pytest.param("asgi", marks=pytest.mark.slow)], indirect=True)
def test_a_session_behaves_as_production_does(lab, twin, unchanged, request):
    seed, sessions = f"{SEED} {request.node.name}", range(OPERATIONS // PER_SESSION)
    with unchanged(lab.site.database):
        seen = [step for number in sessions for step in compare_a_session(lab, twin, number, seed)]
    tried, statuses, rebuilt = zip(*seen, strict=True)
    assert set(tried) == set(operation_names())
    assert set(statuses) == {200, 500}
    print(f"{len(seen)} operations, {sum(rebuilt)} forced rebuilds, no difference")
