"""The harness. tests/support/README.md lists the fixtures."""

import os
import signal

import django
import pytest

from devtools.services import Services
from tests.support import SERVICES

pytest_plugins = ["tests.support.fixtures", "tests.support.browser", "pytester"]
collect_ignore = ["hosts"]  # `make hosts` names that folder

# Point this process's Django at the shared database, which exists only once a test asks for it. This cannot wait for
# pytest_configure: the conftest.py of a folder named on the command line is imported earlier, and may import models.
_inherited, _services = dict(os.environ), Services()
_environ = _services.site(_services.postgres.database("shared")).environ
os.environ.clear()
os.environ.update(_environ)
django.setup()


def pytest_configure(config):
    config.stash[SERVICES] = _services
    config.add_cleanup(_services.close)
    config.add_cleanup(_let_go)  # runs first
    signal.signal(signal.SIGTERM, signal.default_int_handler)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes():
    """Or the workers would take this process's DATABASE_URL, where nothing listens, for a server to use."""
    os.environ.clear()
    os.environ.update(_inherited)


def _let_go():
    from cowscore_django import database
    from cowscore_django.isolation.contention import pool

    pool.close()
    database.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    """Show what the servers logged during a test that failed."""
    report = yield
    for process in _services.workspace.processes:
        seen = _log_sizes.get(process.log_path, 0)
        if report.failed and (text := process.log_path.read_bytes()[seen:]):
            report.sections.append((f"Log of {process.log_path.stem}", text[-6000:].decode(errors="replace")))
        if call.when != "setup":
            _log_sizes[process.log_path] = process.log_path.stat().st_size
    return report


_log_sizes = {}
