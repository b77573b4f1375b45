import pytest
from django.test import override_settings

from cowscore_django import checks


@pytest.mark.parametrize(
    ("setting", "number", "hint"),
    [
        ([], "E001", "COWSCORE = {...}"),
        ({"IGNOR": []}, "E002", "'IGNORE'"),
        ({"LIMITS": {"row": 5}}, "E002", "'rows'"),
        ({"DATABASE": {"HOSTS": "x"}}, "E002", "'HOST'"),
        ({"IGNORE": "tracker.Issue"}, "E003", "a list of selectors"),
        ({"POOL_SIZE": 0}, "E003", "1 or more"),
        ({"HOLD_SECONDS": "30"}, "E003", "seconds"),
        ({"ENABLED": "no"}, "E003", "True or False"),
        ({"URL_PREFIX": "cowscore"}, "E003", "slash"),
        ({"PRESET": "jira"}, "E003", "plane"),
        ({"IGNORE": ["tracker.Isue"]}, "E004", "'tracker.Issue'"),
        ({"REDACT": ["tracker.Issue.titel"]}, "E004", "'title'"),
        ({"SOFT_DELETE": ["tracker.Issue"]}, "E004", "Name a field"),
        ({"UNIQUE": {"tracker.Issue": [["project", "numbr"]]}}, "E004", "'number'"),
        ({"REQUIRE_SESSION": "evalsite.nowhere"}, "E005", "dotted path"),
    ],
)
def test_a_bad_setting_is_an_error_with_a_hint(setting, number, hint):
    with override_settings(COWSCORE=setting):
        [problem] = checks.check_setting()
    assert problem.id == f"cowscore.{number}"
    assert hint in problem.hint


def test_good_settings_pass_and_a_secret_is_never_repeated():
    with override_settings(COWSCORE={"IGNORE": ["raw_table", "raw_table.column", "*.seen", "tracker.Issue.labels"]}):
        assert checks.check_setting() == []
    with override_settings(COWSCORE={"API_KEY": b"hunter2hunter2"}):
        assert "hunter2" not in str(checks.check_setting()[0])


@pytest.mark.parametrize(("middleware", "number"), [([], "E006"), (["first.One", checks.MIDDLEWARE], "W001")])
def test_the_middleware_must_come_first(middleware, number):
    with override_settings(MIDDLEWARE=middleware):
        assert [problem.id for problem in checks.check_host()] == [f"cowscore.{number}"]
