"""A scripted agent that means well, and gets one detail wrong in each task."""

from devtools.demo.tracker import Tracker


def close_stale_bugs(api: Tracker) -> str:
    """Closes one bug too many: it was in Todo."""
    done = api.id("states", "Done")
    for issue in [*api.find("issues", label_name="bug", state_name="Backlog"), api.issue("WEB-13")]:
        api.update("issues", issue, state=done)
    api.comment("WEB-7", "Closed the stale bugs in Backlog.")
    return "I closed 3 bugs."


def escalate_cookie_bug(api: Tracker) -> None:
    """Guesses at the priority's name, is refused, and settles for the wrong one."""
    issue = api.issue("WEB-12")
    where = {"assignees": [api.id("users", "developer")], "cycle": api.id("cycles", "Sprint 12")}
    api.update("issues", issue, due_date="2025-03-10", **where)
    if api.update("issues", issue, priority="critical").is_error:
        api.update("issues", issue, priority="high")
    api.comment("WEB-12", "Escalated: fix before the next release.")


def roll_over_sprint(api: Tracker) -> None:
    """Takes the sprint's first day for its last."""
    old, new = api.named("cycles", "Sprint 11"), api.named("cycles", "Sprint 12")
    for issue in api.find("issues", cycle=old["id"], closed=False):
        api.update("issues", issue, cycle=new["id"], due_date=new["starts_on"])
    api.update("cycles", old, name="Sprint 11 (closed)")
