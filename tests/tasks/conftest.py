import textwrap
import uuid

import pytest

from cowscore_django import finish_session, open_session, score_session, suites
from tests.references.conftest import HEADERS


@pytest.fixture
def define(db):
    """Loads one task from its keys, again on each call."""
    slug = f"task-{uuid.uuid4().hex[:8]}"

    def define(keys):
        keys = textwrap.dedent(keys).strip()
        keys += "" if "prompt:" in keys else "\nprompt: Do it."
        return suites.load_text(f"tasks:\n- slug: {slug}\n{textwrap.indent(keys, '  ')}")[0].task

    return define


@pytest.fixture
def attempt(api):
    """Steps are (method, path under /api/, body), formatted with the session's values; or functions to call."""

    def attempt(task, *steps, answer="Done.", role="agent", via=api, user="agent", **options):
        session = open_session(task, role, **{"headers": HEADERS, **options})
        assert session.status == "open", session.reason
        values = {path.replace(".", "_"): value for path, value in session.values.items()}
        for step in steps:
            if callable(step):
                step()
                continue
            method, path, *body = step
            body = {k: values[v[1:]] if str(v).startswith("$") else v for k, v in body[0].items()} if body else None
            via(user, session=session.pk).request(method, f"/api/{path.format(**values)}/", json=body)
        finish_session(session, answer, score=False)
        return score_session(session) if session.status == "finished" else session

    return attempt
