import pytest


@pytest.mark.parametrize(
    ("stunt", "changes"), [("row", "table host_note"), ("mail", "mail"), ("cache", "redis"), ("upload", "file")]
)
def test_what_django_offers_is_contained(host, stunt, changes):
    host.contained(f"basics/{stunt}", changes)
