import pytest
from django.test import override_settings

from cowscore_django.effects.checks import check_effects

LATE_IMPORTS = """
import sys, django
django.setup()
assert not {"httpx", "botocore", "django_tasks"} & sys.modules.keys()
import httpx, botocore.endpoint
for method in httpx.HTTPTransport.handle_request, botocore.endpoint.Endpoint.make_request:
    assert method._cowscore_hook is method
assert type(httpx.__loader__).__name__ == "SourceFileLoader"
"""


def test_a_library_is_hooked_when_the_host_imports_it_and_not_before(site):
    site.run("-c", LATE_IMPORTS, check=True)


@pytest.mark.parametrize(
    ("effects", "ids"),
    [
        ({"tasks": {"a.*": "hold"}, "http_allow": ["*.example.com", "search:9200", "[::1]"]}, []),
        ({"task": {}}, ["cowscore.E201"]),
        ({"tasks": ["a"]}, ["cowscore.E202"]),
        ({"tasks": {"a": "skip"}}, ["cowscore.E202"]),
        ({"http_allow": "example.com"}, ["cowscore.E203"]),
        ({"http_allow": ["https://example.com/"]}, ["cowscore.E203"]),
    ],
)
def test_bad_settings_are_explained(effects, ids):
    with override_settings(COWSCORE={"EFFECTS": effects}):
        assert [error.id for error in check_effects()] == ids
