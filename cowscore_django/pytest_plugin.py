"""
The `cowscore_run` fixture. pytest loads this module wherever cowscore is installed, even without Django's settings, so
the rest of the package is imported only inside the fixture.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from cowscore_django.runs.reports.summary import RunSummary


@pytest.fixture
def cowscore_run(live_server: Any, transactional_db: None) -> Callable[..., "RunSummary"]:
    """
    Run an agent against pytest-django's live server, and return the run's summary:

        run = cowscore_run(my_agent, "close-stale-bugs", load="tasks.yaml", headers={"Authorization": "Token abc"})
        assert run.pass_rate == 1, run
    """
    from functools import partial

    from cowscore_django.runs.testing import run_agent

    return partial(run_agent, base_url=live_server.url)
