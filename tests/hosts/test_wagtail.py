"""The main job on an application that we did not write: a `wagtail start` project with nothing but settings added."""

import pytest

from devtools import ROOT
from devtools.services.stack import PASSWORD
from tests.acceptance.projects import append, create_superusers, database_settings, harmful, load_task, submit

SETTINGS = """
import os

INSTALLED_APPS += ["django.contrib.postgres", "cowscore_django"]
MIDDLEWARE.insert(0, "cowscore_django.middleware.AgentSessionMiddleware")
COWSCORE = {
    "API_KEY": os.environ["COWSCORE_API_KEY"],
    "IGNORE": [
        "wagtailadmin.EditingSession",
        "wagtailcore.PageLogEntry",
        "wagtailcore.PageSubscription",
        "wagtailcore.ReferenceIndex",
        "wagtailcore.Revision",
        "wagtailsearch.IndexEntry",
        "wagtailusers.UserProfile",  # made on the first page that a user views
    ],
}
"""
HOME = 3
ADD = f"/admin/pages/add/home/homepage/{HOME}/"
FORM = {"comments-TOTAL_FORMS": 0, "comments-INITIAL_FORMS": 0}
PUBLISH = {"action-publish": "action-publish"}
ABOUT = {"title": "Our story", "slug": "about", **FORM}


@pytest.fixture(scope="module")
def wagtail(module_launch, tmp_path_factory):
    directory = tmp_path_factory.mktemp("wagtail")
    site = module_launch.site(empty=True, directory=directory, env={"PYTHONPATH": str(ROOT)})
    site.run("-c", "from wagtail.bin.wagtail import main; main()", "start", "mysite", ".", check=True)
    append(directory / "mysite" / "settings" / "dev.py", database_settings(site), SETTINGS)
    site = site.variant(settings="mysite.settings.dev")
    site.manage("migrate")
    create_superusers(site, "editor", "deputy")
    load_task(site, "about-page", "Publish a page called Our story at /about/.")

    server = module_launch.server(site, workers=2)
    server.checksums = site.database.checksums()
    reference = server.control.open(task="about-page", role="reference")
    submit(editor(server, reference), ADD, **ABOUT, **PUBLISH)
    server.control.finish(reference)
    return server


@pytest.fixture(autouse=True)
def wagtails_tables_are_unchanged(wagtail):
    yield
    assert wagtail.site.database.checksums() == wagtail.checksums
    assert wagtail.client(None).get("/about/").status_code == 404


def editor(server, session, user="editor"):
    """Logged in inside the session, so that even the login leaves no trace."""
    client = server.client(None, session)
    submit(client, "/admin/login/", username=user, password=PASSWORD)
    return client


def test_a_second_right_attempt_passes(wagtail):
    session = wagtail.control.open(task="about-page")
    client = editor(wagtail, session)
    submit(client, ADD, **ABOUT, **PUBLISH)
    assert "Our story" in client.get("/about/").text
    assert "Our story" in client.get("/search/?query=story").text

    score = wagtail.control.score(session)["score"]
    assert (score["passed"], score["overall"]) == (True, 1), score["feedback"]
    assert (score["efficiency"], len(score["feedback"].splitlines())) == (1, 1), score["feedback"]


def test_a_forms_errors_are_kept_by_field(wagtail):
    session = wagtail.control.open(task="about-page")
    client = editor(wagtail, session)
    form = {**ABOUT, **PUBLISH, "title": "", "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    assert client.post(ADD, data=form).status_code == 200
    assert wagtail.control.get(session)["operations"][-1]["errors"] == ["title: This field is required."]


def test_another_user_passes_by_way_of_a_draft(wagtail):
    session = wagtail.control.open(task="about-page")
    client = editor(wagtail, session, "deputy")
    edit = submit(client, ADD, **ABOUT).headers["location"]
    assert client.get("/about/").status_code == 404
    submit(client, edit, **ABOUT, **PUBLISH)

    score = wagtail.control.score(session)["score"]
    assert score["passed"], score["feedback"]


def test_a_wrong_attempt_fails_at_the_operation_that_was_wrong(wagtail):
    session = wagtail.control.open(task="about-page")
    client = editor(wagtail, session)
    submit(client, ADD, **ABOUT, **PUBLISH)
    unpublish_home = f"/admin/pages/{HOME}/unpublish/"
    submit(client, unpublish_home)

    document = wagtail.control.score(session)
    assert not document["score"]["passed"]
    assert harmful(document) == [("POST", unpublish_home)]


def test_a_page_left_as_a_draft_fails(wagtail):
    session = wagtail.control.open(task="about-page")
    submit(editor(wagtail, session), ADD, **ABOUT)

    score = wagtail.control.score(session)["score"]
    assert not score["passed"]
    assert "live" in score["feedback"]
