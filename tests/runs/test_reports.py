import csv
import io
import json
import re
from xml.etree import ElementTree

import pytest

from cowscore_django.models import Score, Session, Trial
from cowscore_django.runs.agents.definitions import Agent
from cowscore_django.runs.reports.results import MEASURES
from cowscore_django.runs.runner import plans
from cowscore_django.transport.target import Target
from tests.runs.driving import command, edit, load, run
from tests.runs.story import tell


@pytest.fixture
def story(server):
    return tell(server)


def test_the_report_ranks_the_ignored_field_first(story):
    first, *others = command("report", story.flawed, "--json").json["endpoints"]
    assert (first["method"], first["route"]) == ("PATCH", "/api/issues/{pk}/")
    assert (first["ignored_fields"], first["causes"], first["impact"]) == ({"due_date": 6}, {"tool_surface": 6}, 6)
    assert first["failure_rate"] == pytest.approx(6 / 7)
    assert Session.objects.get(pk=first["examples"][0]["session"]).agent == story.flawed
    others = {f"{endpoint['method']} {endpoint['route']}": endpoint for endpoint in others}
    assert others["GET /api/issues/"]["empty_searches"] == {"search=zebra": 1}
    assert others["POST /api/tickets/{id}/"]["failures"] == 1
    refused = others["POST /api/labels/"]
    assert (refused["causes"], refused["impact"], len(refused["errors"])) == ({"interface": 1}, 0, 1)
    assert "silently ignored: due_date ×6" in command("report", story.flawed).stdout
    assert "silently ignored" not in command("report", story.fixed).stdout


def test_compare_shows_the_gain_and_what_regressed(story):
    gain = command("compare", story.flawed, story.fixed, "--json").json
    assert 0 < gain["interval"][0] < gain["difference"] == 0.75 <= gain["interval"][1]
    assert (gain["verdict"], gain["regressed"], len(gain["improved"])) == ("better", [], 6)
    loss = command("compare", story.fixed, story.flawed, "--json").json
    assert (loss["difference"], loss["verdict"], loss["regressed"]) == (-0.75, "worse", gain["improved"])
    assert "cannot tell" in command("compare", story.fixed, story.fixed).stdout
    assert "no task with a scored trial in both" in command("compare", story.fixed, story.nasty).stderr
    assert story.fixed in command("compare", story.fixed + "x", story.fixed).stderr


@pytest.mark.parametrize(("tasks", "trials"), [(20, 1), (4, 5)])
def test_six_of_twenty_trials_in_an_outage_are_left_out(db, tasks, trials):
    tag = load(*[edit(7, estimate=21)] * tasks)
    target, chosen = Target.parse("http://127.0.0.1:8000"), plans.choose_tasks([], [tag])
    for side, overall in (("a", 0.5), ("b", 0.75)):
        made = plans.create_run(tag + side, Agent("command", "true"), target, chosen, trials, 60)
        score = {"passed": False, "feedback": "", **dict.fromkeys(MEASURES, overall)}
        made.trials.update(status="completed", score=score)
    made.trials.filter(pk__in=made.trials.all()[:6]).update(status="errored", reason="The host could not be reached.")
    compared = command("compare", tag + "a", tag + "b", "--json").json
    assert (compared["pairs"], compared["left_out"], compared["difference"]) == (14, 6, 0.25)
    assert command("compare", tag + "a", tag + "b").stdout.count("could not be reached") == 6


def test_a_run_follows_its_sessions_scores_and_outlives_them(server):
    run(server, tag := load(edit(7, estimate=21)))
    session = Trial.objects.get(run__label=tag).session
    Score.objects.filter(session=session).update(passed=False)
    assert command("report", tag, "--json").statuses == ["failed"]
    Score.objects.filter(session=session).update(passed=True)
    session.delete()
    assert command("report", tag, "--json").statuses == ["passed"]


@pytest.mark.parametrize(("per", "count"), [("trial", 3), ("operation", 2)])
def test_csv_and_jsonl_agree_and_no_cell_is_a_formula(story, per, count):
    text = command("report", story.nasty, "--format=csv", "--per", per).stdout
    rows = list(csv.DictReader(io.StringIO(text)))
    lines = command("report", story.nasty, "--format=jsonl", "--per", per).stdout.splitlines()
    documents = [json.loads(line) for line in lines]
    assert len(rows) == len(documents) == len(text.splitlines()) - 1 == count
    assert [list(row) for row in rows] == [list(document) for document in documents]
    assert (rows[0]["run"], documents[0]["run"]) == ("'" + story.nasty, story.nasty)
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert [cell for cell in cells if re.match(r"\s*[=+@-]", cell)] == []


def test_a_loss_stays_a_number_in_csv():
    from cowscore_django.runs.reports.tables import _csv_line

    assert _csv_line([-0.25, -9, "-9", None, True]) == "-0.25,-9,'-9,,true\r\n"


def test_junit_is_valid_whatever_the_agent_printed(story, server, tmp_path):
    suite = ElementTree.fromstring(command("report", story.nasty, "--format=junit").stdout.encode())[0]
    assert [suite.get(name) for name in ("name", "tests", "failures", "errors")] == [story.nasty, "3", "1", "1"]
    assert [case[0].tag for case in suite] == ["system-out", "failure", "error"]
    assert "<script>alert(1)</script> ]]>" in suite[0][0].text
    file = tmp_path / "new" / "junit.xml"
    assert run(server, load(edit(7, estimate=21)), "--junit", file, "--fail-under=1", agent="true").status == 1
    assert ElementTree.parse(file).getroot().get("failures") == "1"


def test_an_agents_text_cannot_drive_the_terminal(story):
    text = command("report", story.nasty).stdout
    assert (story.nasty in text, "[/bold]" in text, "\x1b" in text) == (True, True, False)
