import io
import json

import pytest
from django.core.management import CommandError, call_command
from django.utils import timezone

from cowscore_django.models import AuditEntry
from tests.promotion.helpers import edit, finished, issue

pytestmark = pytest.mark.usefixtures("db", "restore_seed")


def promote(session, *arguments):
    out = io.StringIO()
    try:
        call_command("cowscore", "promote", str(session), *arguments, stdout=out, stderr=io.StringIO())
    except SystemExit as stop:
        return stop.code, out.getvalue()
    except CommandError as error:
        return error.returncode, str(error)
    return 0, out.getvalue()


def test_a_dry_run_and_then_two_steps(cowscore, unchanged):
    session = finished(edit(3, title="[red]\x1b[2J"), edit(5, deleted_at=timezone.now()))
    with unchanged():
        code, text = promote(session, "--dry-run")
    assert (code, "[red]" in text, "\x1b" in text) == (0, True, False)
    assert "Left to decide: operation 2." in promote(session, "--operations", "1")[1]
    done = cowscore("promote", session, "--json", "--by", "night shift", "--comment", "Obsolete")
    assert (done.returncode, json.loads(done.stdout)["status"]) == (0, "promoted")
    assert issue(5).deleted_at
    assert AuditEntry.objects.get(session_id=session.pk, event="promoted", number=2).reviewer == "night shift"


def test_a_conflict_or_a_missing_dependency_exits_1_and_writes_nothing(unchanged):
    session = finished(edit(3, priority="high"), edit(3, title="Later"))
    edit(3, priority="urgent")()
    with unchanged():
        lacking, conflict, as_json = (promote(session, *more) for more in (["--operations=2"], [], ["--json"]))
    assert lacking[0] == conflict[0] == as_json[0] == 1
    assert "--operations 1,2" in lacking[1]
    assert all(word in conflict[1] for word in ('"low"', '"high"', '"urgent"'))
    assert json.loads(as_json[1])["conflicts"][0]["production"] == "urgent"


@pytest.mark.parametrize("choice", ["", "a", "1,,2", "3-1", "²", "9" * 50])
def test_a_malformed_choice_is_wrong_usage(choice):
    assert promote("00000000-0000-0000-0000-000000000000", f"--operations={choice}")[0] == 2
