from django.test import RequestFactory

from cowscore_django import finish_session, open_session, operation
from cowscore_django.admin import access, operation_page
from evalsite.tracker.models import Cycle, Issue


def test_a_cell_has_the_name_that_its_row_had_at_that_time(db, monkeypatch):
    session = open_session()
    with operation(session):
        Issue.objects.filter(pk=Issue.objects.filter(cycle=1).first().pk).update(cycle=2)
    with operation(session):
        Cycle.objects.filter(pk=1).update(name="Over")
    finish_session(session)
    monkeypatch.setattr(access, "may", lambda *_: False)
    page = operation_page.context(RequestFactory().get("/"), session, session.operations.get(number=1))
    [(_, before, _)] = page["described"][0]["fields"]
    assert before.name == str(Cycle.objects.get(pk=1))
