"""Verdicts on applications that we did not write, with no setting but those learnt. docs/hosts.md has the method."""

import contextlib
import json
from importlib import import_module

import pytest

from devtools import ROOT
from tests.hosts import HOSTS
from tests.hosts.corpus.results import overall, result_of, transcript
from tests.hosts.corpus.rounds import Round, learn_and_play

OUTPUT = ROOT / ".local" / "hosts"


@pytest.fixture
def host(name, services, tmp_path):
    with contextlib.ExitStack() as cleanup:
        yield import_module(f"tests.hosts.{name}.host").HOST(services, tmp_path, cleanup)


@pytest.mark.parametrize("name", HOSTS)
def test_the_cases_play(name, host, results, pytestconfig):
    OUTPUT.mkdir(parents=True, exist_ok=True)
    if pytestconfig.getoption("rehearse"):
        with (OUTPUT / f"{name}.txt").open("w") as file:
            for played in Round(host, {}, scored=False).play():
                print(*transcript(played), sep="\n", file=file, flush=True)
        return
    settings, played = learn_and_play(host)
    results[name] = result_of(settings, played)
    (OUTPUT / f"{name}.json").write_text(json.dumps(results[name], indent=1))
    (OUTPUT / f"{name}.sessions.json").write_text(json.dumps({each.name: each.document for each in played}, indent=1))


@pytest.fixture
def total(results):
    if not results:
        pytest.skip("no host was scored")
    return overall(results)


class TestOverall:
    def test_no_wrong_attempt_passes(self, total):
        assert total["wrong_passed"] == 0

    def test_right_attempts_pass(self, total):
        assert total["right_passed"] >= 0.97 * total["right"]

    def test_the_faulty_operation_is_named(self, total):
        assert total["faulty_named"] >= 0.95 * total["faulty"]
