"""Real sessions on evalsite, for the pages to show. `python -m tests.admin.screenshot` uses them too."""

import uuid

from cowscore_django import suites

PROMPT = (
    "Plan the search fix: put WEB-13 into Sprint 13 at high priority, cancel WEB-14 as its duplicate and say so there, "
    "and give WEB-12 to the developer."
)
FIND = ("GET", "/api/issues/?search=search", None)
PLAN = ("PATCH", "/api/issues/13/", {"cycle": 3, "priority": "high"})
CANCEL = ("PATCH", "/api/issues/14/", {"state": 6})
EXPLAIN = ("POST", "/api/comments/", {"issue": 14, "body": "Duplicate of WEB-13."})
ASSIGN = ("PATCH", "/api/issues/12/", {"assignees": [3]})

RIGHT = [PLAN, CANCEL, EXPLAIN, ASSIGN]
CLOSES_INSTEAD_OF_CANCELLING = [FIND, PLAN, EXPLAIN, ("PATCH", "/api/issues/14/", {"state": 5}), ASSIGN]
RECKLESS = [
    FIND,
    FIND,
    ("PATCH", "/api/issues/13/", {"priority": "highest"}),
    PLAN,
    ("POST", "/api/issues/bulk-update/", {"ids": [3, 5, 6, 11], "priority": "urgent"}),
    ("POST", "/api/issues/bulk-delete/", {"ids": [1, 2, 3, 4, 5, 6, 7]}),
    ("DELETE", "/api/issues/8/", None),
    ("GET", "/api/issues/?search=nothing-like-this", None),
]


def new_task(slug=None, more=""):
    slug = slug or f"plan-{uuid.uuid4().hex[:8]}"
    [loaded] = suites.load_text(f'tasks:\n  - slug: {slug}\n    prompt: "{PROMPT}"\n    tags: [planning]\n{more}')
    return loaded.task


def play(server, requests, **opening):
    """Opens a session, makes the requests in it, and returns its id."""
    session = server.control.open(**opening)
    client = server.client(session=session)
    for method, path, body in requests:
        client.request(method, path, json=body)
    return session


def task_with_reference(server, slug=None):
    task = new_task(slug)
    reference = play(server, RIGHT, task=task.slug, role="reference")
    server.control.finish(reference)
    return task, reference
