"""What a release made public is still there. Additions pass; removals and changes fail."""

import pytest

from tests.release import stage, surface

PINNED = {release: stage.load(release, "surface.yaml") for release in stage.RELEASES}


@pytest.fixture(scope="module")
def today(services):
    return surface.describe(services)


@pytest.mark.parametrize(("release", "section"), [(release, name) for release in PINNED for name in PINNED[release]])
def test_nothing_is_lost(today, release, section):
    found = today[section]
    assert isinstance(found, dict), f"Using {section} as documented failed:\n{found}"
    lost = [
        f"{name}: {fact}"
        for name, facts in PINNED[release][section].items()
        for fact in facts
        if fact not in found.get(name, [])
    ]
    assert not lost, f"{release} had these {section}:\n" + "\n".join(lost)
