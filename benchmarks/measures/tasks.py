"""The tasks that sessions are opened at."""

import json

from benchmarks.client import Client

EXPECTING = "reword-a-comment"


def load(client: Client, *recorded: str) -> None:
    """`recorded` are the slugs of tasks whose reference is still to come."""
    expect = [{"update": "tracker.Comment", "where": {"id": 1}, "set": {"body__startswith": "Draft"}}]
    tasks = [{"slug": EXPECTING, "prompt": "Reword the first comment.", "expect": expect}]
    tasks += [{"slug": slug, "prompt": "Order and sell the items."} for slug in recorded]
    site = client.server.site
    path = site.workspace.new_path("tasks.json")
    path.write_text(json.dumps({"tasks": tasks}))
    site.cowscore("load", path, check=True)
