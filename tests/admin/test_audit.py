import csv
import io
import json
import uuid

import pytest
from django.contrib.auth.models import User
from django.core import mail
from django.utils import timezone

from cowscore_django import finish_session, open_session, operation, promote_session
from cowscore_django.errors import Rejected
from cowscore_django.models import AuditEntry, Session
from evalsite.tracker.models import Activity, Issue, Label
from tests.promotion.helpers import edit, finished
from tests.support.browser import log_in

pytestmark = pytest.mark.usefixtures("db", "restore_seed")

AUDIT = "/admin/cowscore/auditentry/"


@pytest.fixture
def admin(server):
    return server.client(None, cookies={"sessionid": log_in(server, "admin"), "csrftoken": "t" * 32})


@pytest.fixture
def session():
    session = open_session(agent=f"=1+{uuid.uuid4().hex}")
    with operation(session, "@reset"):
        User.objects.filter(pk=6).update(password="a-new-password-hash")
    with pytest.raises(Rejected), operation(session, "clear out"):
        Issue.objects.update(deleted_at=timezone.now())
    with operation(session, "delete one"):
        edit(3, deleted_at=timezone.now())()
    return session


def exported(admin, session, **filters):
    lines = admin.get(f"{AUDIT}export.jsonl", params={"agent": session.agent, **filters}).text.splitlines()
    return [(entry["event"], entry["operation"]) for entry in map(json.loads, lines)]


def test_it_lists_who_did_attempted_and_approved_what_and_outlives_the_session(admin, session):
    assert exported(admin, session) == [("did", 1), ("attempted", 2), ("did", 3)]  # while it is still open
    finish_session(session)
    promote_session(session, by="night shift")
    Session.objects.filter(pk=session.pk).delete()
    assert exported(admin, session)[3:] == [("promoted", 1), ("promoted", 3)]
    assert exported(admin, session, model="auth.User") == [("did", 1), ("promoted", 1)]
    assert exported(admin, session, rule="no mass deletes") == [("attempted", 2)]
    assert exported(admin, session, rule="no such rule") == []
    page = admin.get(AUDIT, params={"session_id": session.pk, "rule": "deletes need a person"}).text
    assert ("night shift" in page, "delete one" in page, "clear out" in page) == (True, True, False)
    assert "By date" in page
    for entry in AuditEntry.objects.filter(session_id=session.pk):
        page = admin.get(f"{AUDIT}{entry.pk}/").text
        assert "(pruned)" in page
        assert "a-new-password-hash" not in page


def test_csv_has_no_formula_and_no_secret(admin, session):
    finish_session(session)
    promote_session(session, by="+reviewer", comment="-2+3")
    text = admin.get(f"{AUDIT}export.csv", params={"agent": session.agent}).text
    rows = list(csv.DictReader(io.StringIO(text)))
    assert len(rows) == 5
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
    assert (rows[-1]["agent"], rows[-1]["comment"]) == (f"'{session.agent}", "'-2+3")
    assert "password" in text
    assert "a-new-password-hash" not in text


def test_csv_has_no_formula_where_cells_are_split_at_semicolons(admin, session):
    finish_session(session)
    promote_session(session, by="\uff1dreviewer", comment="fine;=1+1")
    text = admin.get(f"{AUDIT}export.csv", params={"agent": session.agent}).text
    *_, last = csv.DictReader(io.StringIO(text))
    assert (last["reviewer"], last["comment"]) == ("'\uff1dreviewer", "fine;'=1+1")


def test_it_cannot_be_edited_and_takes_a_permission(server, admin, session):
    finish_session(session)
    entries = AuditEntry.objects.filter(session_id=session.pk)
    before, pk = list(entries.values()), entries[0].pk
    form = {"csrfmiddlewaretoken": "t" * 32, "action": "delete_selected", "_selected_action": pk, "post": "yes"}
    for address in ("", "add/", f"{pk}/", f"{pk}/change/", f"{pk}/delete/"):
        assert admin.post(AUDIT + address, data=form).status_code in (404, 405)
    assert list(entries.values()) == before
    assert admin.get(f"{AUDIT}export.csv", params={"session_id": "nonsense"}).status_code == 400
    staff = server.client(None, cookies={"sessionid": log_in(server, "reviewer")})
    assert {staff.get(AUDIT + address).status_code for address in ("", f"{pk}/", "export.csv")} == {403}


def test_a_promotion_is_audited_whole_and_the_csv_says_what_a_cell_cannot_hold(admin):
    def announce():
        Label.objects.bulk_create(Label(name=f"label {n}", description="x" * 5000) for n in range(30))
        mail.send_mail("News", "Thirty new labels.", None, ["a@example.com"])

    def keep_books():
        Activity.objects.create(issue_id=3, verb="seen")

    session = finished(announce, keep_books, agent=uuid.uuid4().hex, prompt="Add labels", requested_by="Dana")
    promote_session(session, by="Rosa")
    chosen = {"agent": session.agent, "event__exact": "promoted"}
    entry, books = map(json.loads, admin.get(f"{AUDIT}export.jsonl", params=chosen).text.splitlines())
    assert [len(change["after"]["description"]) for change in entry["changes"]] == [5000] * 30
    assert [effect["detail"]["body"] for effect in entry["effects"]] == ["Thirty new labels."]
    assert (entry["asked"], entry["requested_by"], entry["omitted"]) == ("Add labels", "Dana", "")
    assert books["models"] == ["tracker.Activity"]
    row = next(csv.DictReader(io.StringIO(admin.get(f"{AUDIT}export.csv", params=chosen).text)))
    assert f"has {len(json.loads(row['changes']))} of 30 changes" in row["omitted"]

    stored = AuditEntry.objects.filter(session_id=session.pk, event="promoted", number=1)
    page = admin.get(f"{AUDIT}{stored.get().pk}/", params={"page": 2}).text
    assert ("label 29" in page, "Thirty new labels." in page) == (True, True)
    stored.update(effects=None, changes=entry["changes"][:20])  # as release 0.1.0 wrote it
    assert "kept 20 changes at most" in admin.get(f"{AUDIT}export.csv", params=chosen).text


def test_a_search_finds_a_rule_and_a_soft_delete_reads_as_a_delete(admin, session):
    page = admin.get(AUDIT, params={"agent": session.agent, "q": '"need a person"'}).text
    assert ("delete one" in page, "clear out" in page, "1 entry" in page) == (True, False, True)
    page = admin.get(f"{AUDIT}{AuditEntry.objects.get(session_id=session.pk, number=3).pk}/").text
    assert (">delete</span>" in page, ">update</span>" in page) == (True, False)
