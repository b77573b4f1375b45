"""Settings, policies, tasks and promotion all read the host's schema alike."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import Group
from django.utils import timezone

from cowscore_django import checks, suites
from cowscore_django.errors import TaskError
from cowscore_django.host.generic_keys import generic_keys
from cowscore_django.host.names import display_names, row_name, title_in
from cowscore_django.host.secrets import is_secret, secret_columns
from cowscore_django.host.soft_deletes import soft_columns, soft_delete_fields
from cowscore_django.live.rows import describe
from cowscore_django.policies.checks import check_policies
from cowscore_django.rows.tables import Column, Table
from cowscore_django.spelling import did_you_mean, nearest
from evalsite.tracker.models import Comment, Issue, Label
from tests.promotion.helpers import configured, edit, finished


def table(*columns, key=()):
    return Table("things", "public", "things", columns, key)


def load_ignoring(selector):
    return suites.load_text(f"tasks: [{{slug: host-selectors, prompt: Do it, ignore: ['{selector}']}}]")


@pytest.mark.parametrize("selector", ["Issue", "tracker.Isue", "tracker.Issue.comments", "tracker.*", "a..b"])
def test_a_bad_selector_is_refused_everywhere(db, selector):
    expected = "cowscore.W004" if selector == "Issue" else "cowscore.E004"  # a released site with it must still start
    with configured(IGNORE=[selector], POLICIES=[{"model": selector, "then": "flag"}]):
        assert [problem.id for problem in checks.check_setting()] == [expected]
        assert [problem.id for problem in check_policies()] == ["cowscore.E102"]
    with pytest.raises(TaskError):
        load_ignoring(selector)


def test_a_fields_name_is_valid_in_any_case_since_it_matches_in_any(db):
    policy = {"model": "tracker.issue", "fields": ["Title"], "then": "flag"}
    with configured(IGNORE=["tracker.issue.Title"], POLICIES=[policy]):
        assert checks.check_setting() + check_policies() == []
    assert load_ignoring("tracker.issue.Title")


def test_fields_and_columns_are_secret_alike(db):
    with configured(REDACT=["tracker.Label.description"]):
        for model, secret in ((Label, True), (Issue, False)):
            [described] = describe([model._meta.db_table]).values()
            assert ("description" in secret_columns(described)) is secret
            assert is_secret(model._meta.get_field("description")) is secret
    assert secret_columns(table(Column("pw", "text", "text", field="password"))) == {"pw"}


def test_a_whole_table_in_soft_delete_marks_nothing(db):
    with configured(SOFT_DELETE=["tracker_label"]):
        assert not soft_columns(describe(["tracker_label"])["tracker_label"])
        assert not soft_delete_fields(Label)


def test_generic_keys_are_found_by_their_names_or_by_their_target():
    kind = {"type": "integer", "kind": "int", "references": ("django_content_type", "id")}
    prefixed = table(Column("actor_content_type_id", **kind), Column("actor_object_id", "text", "text"))
    assert generic_keys(prefixed) == {"actor_object_id": "actor_content_type_id"}
    assert generic_keys(table(Column("kind_id", **kind), Column("object_pk", "text", "text"))) == {
        "object_pk": "kind_id"
    }


def test_row_names(db, restore_seed, monkeypatch):
    body = Column("body", "text", "text")
    assert row_name(table(body), {"body": "Hello"}) == "a row of things"
    assert title_in(table(body), {"body": "x" * 200}) == "x" * 119 + "…"
    Group.objects.create(name="nameless")
    monkeypatch.delattr(Group, "__str__")
    assert [name for _, name in display_names(Group.objects.filter(name="nameless"))] == ["nameless"]


def test_staleness_reads_soft_deletes_as_promotion_does(db, restore_seed):
    edit(6, deleted_at=timezone.now() - timedelta(days=1))()
    reference = finished(edit(3, priority="high"), lambda: Comment.objects.create(issue_id=6, body="Late"))
    assert suites.staleness(reference) == []
    edit(3, deleted_at=timezone.now())()
    assert suites.staleness(reference) == ["tracker.Issue 3 has been deleted."]


def test_suggestions_ignore_case_and_fall_back_on_the_choices():
    assert did_you_mean("MODLE", ["model"], quote="'") == "Did you mean 'model'?"
    assert did_you_mean("x", ["model"]) == nearest("x", []) == ""
    assert nearest("x", ["then", "model"]) == "Choose from model, then."
