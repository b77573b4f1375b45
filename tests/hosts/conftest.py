import pytest

from tests.hosts import HOSTS
from tests.hosts.corpus.results import report

RESULTS = pytest.StashKey[dict]()


def pytest_addoption(parser):
    parser.addoption("--hosts", default="", help=f"some of: {' '.join(HOSTS)}")
    parser.addoption("--rehearse", action="store_true", help="send the corpus's requests, and score nothing")


def pytest_collection_modifyitems(config, items):
    chosen = set(config.getoption("hosts", "").split() or HOSTS)
    if unknown := chosen - set(HOSTS):
        raise pytest.UsageError(f"There is no host called {min(unknown)}. Choose from: {' '.join(HOSTS)}")
    others = [text for name in set(HOSTS) - chosen for text in (f"[{name}]", f"hosts/test_{name}.py")]
    items[:] = [item for item in items if not any(text in item.nodeid for text in others)]


@pytest.fixture(scope="session")
def results(pytestconfig):
    """By host, for those that have been scored in this run."""
    return pytestconfig.stash.setdefault(RESULTS, {})


def pytest_terminal_summary(terminalreporter, config):
    if results := config.stash.get(RESULTS, None):
        terminalreporter.section("verdicts")
        for line in report(results):
            terminalreporter.line(line)
