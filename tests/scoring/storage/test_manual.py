"""The examples in docs/scores.md are what really happens."""

import json
import re
import sys
from pathlib import Path
from types import ModuleType

from cowscore_django import finish_session, open_session, score_session
from cowscore_django.suites import load_text
from tests.promotion.helpers import configured, edit, finished

MANUAL = Path(__file__).parents[3] / "docs" / "scores.md"


def block(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL.read_text(), re.DOTALL)[1]


def test_the_worked_example(db, api, show):
    [loaded] = load_text(block("yaml"))
    session = open_session(loaded.task)
    client = api(session=str(session.pk))
    for line in block("http").splitlines():
        method, path, *body = line.split(" ", 2)
        client.request(method, path, json=json.loads(body[0]) if body else None)
    score = score_session(finish_session(session, score=False))
    assert (score.structure, round(score.content, 9)) == (3 / 4, round(2 / 3, 9))

    printed = show(session)
    lines = {" ".join(line.split()) for line in printed.splitlines()}
    assert [line for line in block("text").splitlines() if " ".join(line.split()) not in lines] == [], printed


def test_your_own_comparisons(task, monkeypatch):
    module = ModuleType("myapp.scoring")
    exec(block("python"), vars(module))
    monkeypatch.setitem(sys.modules, "myapp", ModuleType("myapp"))
    monkeypatch.setitem(sys.modules, "myapp.scoring", module)
    with configured(**module.COWSCORE):
        finished(edit(7, estimate=20), task=task, role="reference")
        near, far = (score_session(finished(edit(7, estimate=points), task=task)) for points in (21, 22))
    assert (near.passed, near.custom) == (True, {"requests": 1})
    assert (far.passed, far.diagnosis["impact"]["harm"]) == (False, 50)
