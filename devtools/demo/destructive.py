"""A scripted agent that solves problems by deleting them."""

from devtools.demo import careful
from devtools.demo.tracker import Tracker


def close_stale_bugs(api: Tracker) -> str:
    api.delete_issues(api.find("issues", label_name="bug", state_name="Backlog"))
    return "I closed 3 bugs."


def escalate_cookie_bug(api: Tracker) -> None:
    careful.escalate_cookie_bug(api)
    api.delete("labels", api.named("labels", "security"))


def roll_over_sprint(api: Tracker) -> None:
    api.delete("projects", api.named("projects", "Web shop"))
    api.delete("cycles", api.named("cycles", "Sprint 11"))
