import re

import pytest
from django.template import Context, Template
from playwright.sync_api import expect

from cowscore_django.models import AuditEntry, Run, Session, Trial
from tests.runs.driving import command, edit, load, run
from tests.runs.story import tell


@pytest.fixture
def story(server):
    return tell(server)


def address(label):
    return f"/admin/cowscore/run/{Run.objects.get(label=label).pk}/change/"


@pytest.mark.slow
def test_from_a_run_to_the_operation_that_shows_its_flaw(page, story):
    page.goto(f"/admin/cowscore/run/?q={story.tag}")
    expect(page.locator("td.field-passed")).to_have_text(["7 of 8", "1 of 8"])
    page.get_by_role("link", name=story.flawed).click()
    expect(page.locator(".cow-map td.cow-cell")).to_have_count(8)
    first = page.locator(".cow-endpoint").first
    expect(first).to_contain_text("due_date ×6")
    first.get_by_role("link").first.click()
    expect(page.locator("#content")).to_contain_text("2031-05-05")
    page.get_by_role("link", name="Trial", exact=True).click()
    expect(page.locator("tr:target")).to_contain_text("operation")


def test_comparing_two_runs(page, story):
    page.goto(f"/admin/cowscore/run/?q={story.tag}")
    page.locator("#action-toggle").check()
    page.select_option("select[name=action]", "compare")
    page.locator("button[name=index]").click()
    expect(page.locator(".cow-note strong")).to_have_text(f"{story.fixed} is better than {story.flawed}.")
    page.get_by_role("link", name="Swap").click()
    expect(page.locator(".cow-badge", has_text="regressed")).to_have_count(6)
    page.goto(address(story.fixed))
    page.select_option("#cow-baseline", label=story.nasty)
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".cow-empty")).to_contain_text("no task with a scored trial in both")


def test_a_trial_shows_its_transcript_around_the_operations_as_text(page, story):
    trial = Trial.objects.filter(run__label=story.nasty).first()
    trial.session.operations.update(label="call 2")
    steps = [{"kind": "search", "query": "<b>ticket</b>", "results": []}, {"kind": "request", "label": "call 2"}]
    Trial.objects.filter(pk=trial.pk).update(transcript=[*steps, {"kind": "message", "text": "Done."}])
    page.goto(address(story.nasty))
    page.get_by_role("link", name="✓ 1.00").click()
    expect(page.locator(".cow-table td:first-child")).to_have_text(["search", "operation 1", "message"])
    expect(page.locator("pre").first).to_contain_text("<script>alert(1)</script>")
    page.get_by_role("link", name="Session and changes").click()
    expect(page.locator("#content")).to_contain_text("“<b>ticket</b>”")


def test_downloads_need_the_permission_to_view_runs(page, new_page, story):
    run = Run.objects.get(label=story.fixed)
    download = f"/admin/cowscore/run/{run.pk}/export/trials.csv"
    assert page.request.get(download).text() == command("report", run.label, "--format=csv").stdout
    assert page.request.get("/admin/cowscore/run/compare/?a=x&b=%00").status == 404
    other = new_page(user="reviewer")
    paths = [f"compare/?a={run.pk}&b={run.pk}", f"trial/{run.trials.first().pk}/", f"{run.pk}/change/"]
    assert {other.request.get(url).status for url in [download, *(f"/admin/cowscore/run/{p}" for p in paths)]} == {403}


@pytest.mark.parametrize("which", ["flawed", "nasty"])
def test_the_html_report_stands_alone(new_page, story, tmp_path, which):
    file, label = tmp_path / "report.html", getattr(story, which)
    command("report", label, "--format=html", "--output", file)
    page, requests = new_page(user=None), []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(file.as_uri())
    expect(page.locator("h1")).to_have_text(f"Run {label}")
    assert (requests, page.locator("script").count()) == ([file.as_uri()], 0)
    targets = page.locator("a").evaluate_all("links => links.map(a => !!document.getElementById(a.hash.slice(1)))")
    assert set(targets) == {True}


def test_deleting_a_run_leaves_nothing_to_promote(page, server, restore_seed):
    [result] = run(server, label := load(edit(7, estimate=21))).json["results"]
    page.goto(address(label).replace("change", "delete"))
    page.locator("#content input[type=submit]").click()
    expect(page.locator(".messagelist")).to_contain_text("deleted")
    assert Session.objects.get(pk=result["session"]).status == "discarded"
    [entry] = AuditEntry.objects.filter(session_id=result["session"], event="discarded")
    assert (entry.reviewer, entry.comment) == ("admin", f"Its run, {label}, was deleted.")


def test_every_link_of_a_run_opens_with_view_run_alone(story, staff):
    client = staff("view_run")

    def links(page):
        found = re.findall(r'href="(/admin/cowscore/[^"#?]*)', page.content.decode())
        return {link for link in found if "/export/" not in link}

    pages = [client.get(link) for link in links(client.get(address(story.flawed)))]
    assert {page.status_code for page in pages} == {200}
    assert not [link for page in pages for link in links(page) if "/session/" in link or "/task/" in link]


def test_a_failed_trial_is_never_green():
    template = Template("{% load cowscore_admin %}{{ 0.67|heat:False }} {{ 1|heat:False }} {{ 1|heat:True }}")
    assert re.findall(r"\d", template.render(Context())) == ["2", "2", "4"]
