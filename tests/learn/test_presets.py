"""A preset of the host's own, by its dotted path."""

import pytest
from django.test import override_settings

from cowscore_django import checks
from cowscore_django.conf import config

SETTINGS = {"IGNORE": ["tracker.Activity"], "HOLD_SECONDS": 5}
MISSPELT = {"IGNORE": ["tracker.Activty"]}
NESTED = {"PRESET": "plane"}


@pytest.mark.parametrize("path", [__name__, f"{__name__}.SETTINGS"])
def test_the_hosts_own_keys_extend_it(path):
    with override_settings(COWSCORE={"PRESET": path, "IGNORE": ["tracker.Label"]}):
        assert checks.check_setting() == []
        assert (config().ignore.texts, config().hold_seconds) == (("tracker.Label", "tracker.Activity"), 5)


@pytest.mark.parametrize(
    ("path", "number", "said"),
    [
        ("nowhere.preset", "E005", "No module named 'nowhere'"),
        (f"{__name__}.MISSING", "E005", "does not import"),
        ("evalsite.urls", "E005", "a dict called SETTINGS"),
        (f"{__name__}.NESTED", "E005", "a PRESET of its own"),
        (f"{__name__}.MISSPELT", "E004", f"The preset {__name__}.MISSPELT[\"IGNORE\"] has 'tracker.Activty'"),
        (".relative", "E005", "not a dotted path"),
    ],
)
def test_a_bad_preset_is_left_to_the_system_check(path, number, said):
    with override_settings(COWSCORE={"PRESET": path}):
        config()
        [problem] = checks.check_setting()
    assert (problem.id, said in problem.msg) == (f"cowscore.{number}", True), problem.msg
