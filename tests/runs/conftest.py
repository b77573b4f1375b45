import contextlib

import pytest

from tests.runs.mocks import Mock


@pytest.fixture
def mock():
    with contextlib.ExitStack() as started:
        yield lambda answer: started.enter_context(contextlib.closing(Mock(answer)))
