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

OPERATIONS = int(os.environ.get("DIFFERENTIAL_OPERATIONS", 225))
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


def test_a_session_behaves_as_production_does(lab, twin, unchanged, request):
    names, real, tried, statuses, rebuilds = operation_names(), twin.client(user=None), set(), set(), 0
    with unchanged(lab.site.database):
        for number in range(OPERATIONS // PER_SESSION):
            dice = random.Random(f"{SEED} {request.node.name} {number}")
            host.reseed(twin.site)
            visitor, paths = host.Visitor(lab), []
            # A few kinds at a time meet each other's rows more often than all of them would.
            kinds = [names[(number * 3 + step) % len(names)] for step in range(3)] + dice.sample(names, 3)
            for step in range(PER_SESSION):
                route, name = (dice.choice(ROUTES), dice.choice(kinds)) if step >= 3 else ("autocommit", kinds[step])
                paths.append(f"/{route}/{name}/{dice.randrange(10**9)}")
                expected, actual = real.post(paths[-1]), visitor.client.post(paths[-1])
                assert (actual.status_code, actual.text) == (expected.status_code, expected.text), paths
                if dice.random() < 0.3:
                    visitor.let_go()
                    rebuilds += 1
                assert visitor.client.get("/state").json() == real.get("/state").json(), paths
                tried.add(name)
                statuses.add(actual.status_code)
            lab.control.finish(visitor.id)
    assert tried == set(names)
    assert statuses == {200, 500}
    print(f"{OPERATIONS} operations, {rebuilds} forced rebuilds, no difference")
