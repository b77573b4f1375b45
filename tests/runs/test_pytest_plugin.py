import json

from tests.runs.driving import edit

HOSTS_TEST = """
from django.core.management import call_command
from tests.runs.scripted import obey

def test_agent(cowscore_run):
    call_command("seed")
    options = {"load": __file__.replace("test_host.py", "tasks.json")}
    run = cowscore_run(obey, trials=2, headers={"Authorization": "Token evalsite-token-agent"}, **options)
    assert (run.pass_rate, run.overall) == (1, 1), run
    assert cowscore_run(obey, **options).pass_rate == 0  # not signed in
"""


def test_importing_the_plugin_imports_nothing_else(site):
    code = "import pytest, sys; before = set(sys.modules); import cowscore_django.pytest_plugin; "
    done = site.run("-c", code + "print(*sorted(set(sys.modules) - before))", check=True)
    assert done.stdout.split() == ["cowscore_django", "cowscore_django.pytest_plugin"]


def test_a_host_asserts_on_an_agents_score_in_its_own_suite(launch, tmp_path):
    (tmp_path / "test_host.py").write_text(HOSTS_TEST)
    (tmp_path / "tasks.json").write_text(json.dumps({"tasks": [{"slug": "estimate", **edit(7, estimate=21)}]}))
    (tmp_path / "pytest.ini").touch()
    site = launch.site(empty=True, env={"REDIS_URL": "", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    done = site.run("-m", "pytest", "-p", "pytest_django.plugin", "-p", "cowscore_django.pytest_plugin", tmp_path)
    assert (done.returncode, "1 passed" in done.stdout) == (0, True), done.stdout + done.stderr
    assert "Error when trying to teardown" not in done.stdout
