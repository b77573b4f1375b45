import pytest

from tests.lab import host


@pytest.fixture(scope="session")
def lab_site(session_launch):
    return host.create(session_launch.site(empty=True, settings="tests.lab.settings"))


@pytest.fixture(scope="session")
def lab_servers(session_launch, lab_site):
    return {
        "wsgi": session_launch.server(lab_site, workers=2, options=["--threads=4"]),
        "asgi": session_launch.server(lab_site, workers=2, asgi=True),
        "single": session_launch.server(lab_site, workers=1, options=["--threads=4"]),
    }


@pytest.fixture
def seeded(lab_site):
    host.reseed(lab_site)
    return lab_site


@pytest.fixture(params=["wsgi", "asgi"])
def lab(request, lab_servers, seeded):
    """Two workers, of either kind."""
    return lab_servers[request.param]


@pytest.fixture
def single(lab_servers, seeded):
    """One worker, so that a session stays where it is."""
    return lab_servers["single"]
