import uuid

import pytest


@pytest.fixture
def slug():
    return f"task-{uuid.uuid4().hex[:8]}"
