"""Expectations on the models of `library`, where `cases.py` lists what is tried."""

import json

import pytest

from tests.suites.library import stories
from tests.suites.library.cases import CASES, SECRETS


@pytest.fixture(scope="module")
def library(module_launch):
    site = module_launch.site(empty=True, settings="tests.suites.library.settings")
    site.manage("migrate", "--run-syncdb")
    return site


@pytest.fixture(scope="module")
def results(library):
    done = library.run("-m", "tests.suites.library.cases")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_verdict(results, name):
    expected, found = CASES[name][2], results[name]
    if isinstance(expected, str):
        assert expected in found["result"]
    else:
        assert found["result"] is expected, found.get("feedback", found["result"])


@pytest.fixture(scope="module")
def told(library, results):
    done = library.run("-m", "tests.suites.library.stories")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize("name", stories.STORIES)
def test_story(told, name):
    _, _, verdict, *phrases = stories.STORIES[name]
    found = told[name]
    assert found["verdict"] == verdict, found["text"]
    for phrase in phrases:
        assert phrase in found["text"]


def test_the_same_work_passes_its_own_draft(results):
    drafted = {name: found for name, found in results.items() if "drafted" in found}
    assert len(drafted) > 30
    failed = [f"{name}: {found['drafted']}\n{found['draft']}" for name, found in drafted.items() if found["drafted"]]
    assert not failed, "\n".join(failed)


def test_no_secret_is_stored_or_drafted(results):
    stored = results["a secret"]["stored"]
    assert "reader ********" in stored
    assert not any(secret in stored for secret in SECRETS)


def test_check_proposes_to_ignore_what_differs_between_replays(library, results, tmp_path):
    def checked(more=""):
        (tmp_path / "task.yaml").write_text(
            "tasks:\n- slug: random\n  prompt: Review it\n  reference:\n"
            "  - {method: POST, path: /reviews/, form: {text: Fine}}\n"
            "  - {method: POST, path: /shelves/}\n" + more
        )
        library.cowscore("load", str(tmp_path))
        done = library.cowscore("check", "random", "--json")
        return done.returncode, json.loads(done.stdout)["tasks"][0]

    status, report = checked()
    assert (status, [problem["code"] for problem in report["problems"]]) == (1, ["unstable"])
    assert report["ignore"] == ["library.Review.stars", "library.Shelf.code"]
    assert checked(f"  ignore: {report['ignore']}")[0] == 0
