"""The examples in docs/review.md and docs/promotion.md are run as written."""

import shlex
import sys
from types import ModuleType

import pytest
from django.contrib.auth.models import User
from django.db.models import Sum
from django.utils import timezone

from cowscore_django import open_session, operation, promote_session
from cowscore_django.errors import Rejected
from cowscore_django.policies.checks import check_policies
from cowscore_django.promotion import Refused
from devtools import ROOT
from evalsite.tracker.models import Issue, Label, Project
from tests.promotion.helpers import configured, edit, finished, issue, new_issue
from tests.runs.driving import command
from tests.test_docs import blocks

MANUAL = "".join((ROOT / "docs" / name).read_text() for name in ("review.md", "promotion.md"))


@pytest.fixture
def rules(db, monkeypatch):
    """Runs blocks as the module `myapp.rules`, and returns their COWSCORE."""
    module = ModuleType("myapp.rules")
    vars(module).update(Issue=Issue, Project=Project, Sum=Sum)
    monkeypatch.setitem(sys.modules, "myapp", ModuleType("myapp"))
    monkeypatch.setitem(sys.modules, "myapp.rules", module)

    def run(*sources):
        exec("".join(sources), vars(module))
        return module.COWSCORE

    return run


def test_the_commands(db, restore_seed):
    session = finished(*(edit(pk, title="Promoted") for pk in (3, 4, 5)))
    promoted = []
    for line in blocks(MANUAL, "console")[0].replace("$SESSION", str(session.pk)).splitlines():
        done = command(*shlex.split(line.removeprefix("$ manage.py cowscore "), comments=True))
        assert done.status == 0, done.stderr
        promoted.append([pk for pk in (3, 4, 5) if issue(pk).title == "Promoted"])
    assert promoted == [[], [3, 5], [3, 4, 5]]


def mass_delete():
    Label.objects.bulk_create(Label(name=f"label {number}") for number in range(101))
    Label.objects.all().delete()


def test_the_policies(rules):
    policies, function, *_ = blocks(MANUAL, "python")
    with configured(**rules(policies, function)):
        assert check_policies() == []
        session = open_session()
        with pytest.raises(Rejected, match="hands off users"), operation(session, "a user"):
            User.objects.filter(pk=7).update(first_name="Other")
        with pytest.raises(Rejected, match="no mass edits"), operation(session, "many labels"):
            mass_delete()
        for step in (edit(3, deleted_at=timezone.now()), edit(4, due_date="2031-01-01"), edit(5, estimate=10_001)):
            with operation(session, "step"):
                step()
    rulings = [[(each["rule"], each["decision"]) for each in done.rulings] for done in session.operations.all()]
    assert rulings[2:] == [
        [("deletes need a person", "confirm")],
        [("deadlines", "flag")],
        [("myapp.rules.within_budget", "confirm")],
    ]


def test_the_key_and_the_check(rules, restore_seed):
    with configured(**rules(blocks(MANUAL, "python")[-1])):
        session = finished(new_issue("Twin"))
        assert promote_session(session, dry_run=True).conflicts == []
        new_issue("Twin")()
        with pytest.raises(Refused, match='"Twin" is taken') as refusal:
            promote_session(session)
    assert {"check", "unique"} <= {conflict.kind for conflict in refusal.value.promotion.conflicts}
