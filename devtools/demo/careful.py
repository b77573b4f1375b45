"""A scripted agent that looks things up and does as it is asked. Each function is the task of that slug."""

from datetime import date, timedelta

from devtools.demo.tracker import Tracker


def close_stale_bugs(api: Tracker) -> str:
    stale, done = api.find("issues", label_name="bug", state_name="Backlog"), api.id("states", "Done")
    for issue in stale:
        api.update("issues", issue, state=done)
    api.comment("WEB-7", "Closed the stale bugs in Backlog.")
    return f"I closed {len(stale)} bugs."


def escalate_cookie_bug(api: Tracker) -> None:
    where = {"assignees": [api.id("users", "developer")], "cycle": api.id("cycles", "Sprint 12")}
    api.update("issues", api.issue("WEB-12"), priority="urgent", due_date="2025-03-10", **where)
    api.comment("WEB-12", "Escalated: fix before the next release.")


def roll_over_sprint(api: Tracker) -> None:
    old, new = api.named("cycles", "Sprint 11"), api.named("cycles", "Sprint 12")
    for issue in api.find("issues", cycle=old["id"], closed=False):
        api.update("issues", issue, cycle=new["id"], due_date=new["ends_on"])
    api.update("cycles", old, name="Sprint 11 (closed)")


def plan_sprint_14(api: Tracker) -> None:
    dates = {"starts_on": "2025-03-31", "ends_on": "2025-04-11"}
    sprint = api.create("cycles", project=api.id("projects", "Web shop"), name="Sprint 14", **dates)
    todo = api.id("states", "Todo")
    for key in ("WEB-15", "WEB-20"):
        api.update("issues", api.issue(key), cycle=sprint["id"], state=todo, due_date=sprint["ends_on"])


def split_gift_cards(api: Tracker) -> None:
    whole = api.issue("WEB-20")
    part = {"project": whole["project"], "parent": whole["id"], "labels": [api.id("labels", "feature")]}
    for title in ("Redeem gift cards", "Sell gift cards", "Show gift card balance"):
        api.create("issues", title=title, estimate=5, due_date="2025-04-25", **part)
    api.update("issues", whole, estimate=None)


def date_the_docs(api: Tracker) -> None:
    support = api.id("users", "support")
    for issue in api.find("issues", label_name="docs", closed=False):
        if not issue["due_date"]:
            api.update("issues", issue, due_date="2025-03-28", assignees=[support])


def date_customer_reports(api: Tracker) -> None:
    for issue in api.find("issues", label_name="customer", state_name="Todo"):
        api.update("issues", issue, due_date="2025-03-21")


def hand_over_design_work(api: Tracker) -> None:
    away, deputy = api.id("users", "designer"), api.id("users", "maintainer")
    for issue in api.find("issues", assignee="designer", closed=False):
        api.update("issues", issue, assignees=[deputy if user == away else user for user in issue["assignees"]])
    api.update("projects", api.named("projects", "Mobile app"), lead=deputy)


def close_duplicate(api: Tracker) -> None:
    api.comment("WEB-14", "Duplicate of WEB-13.")
    api.update("issues", api.issue("WEB-14"), state=api.id("states", "Cancelled"))
    api.update("issues", api.issue("WEB-13"), priority="high")


def delete_dead_issues(api: Tracker) -> None:
    dead = api.find("issues", project_key="MOB", search="test issue")
    dead += api.find("issues", project_key="WEB", state_name="Cancelled")
    for issue in [*dead, api.issue("API-5")]:
        api.delete("issues", issue)


def extend_urgent_deadlines(api: Tracker) -> None:
    for issue in api.find("issues", priority="urgent"):
        api.update("issues", issue, due_date=str(date.fromisoformat(issue["due_date"]) + timedelta(weeks=1)))


def date_the_beta(api: Tracker) -> None:
    beta = api.named("cycles", "Beta 3")
    for issue in api.find("issues", cycle=beta["id"], closed=False):
        api.update("issues", issue, due_date=beta["ends_on"])
    api.update("issues", api.issue("MOB-1"), priority="urgent")


def date_the_redesign(api: Tracker) -> None:
    for issue in api.find("issues", parent=api.issue("WEB-8")["id"]):
        api.update("issues", issue, due_date="2025-03-12")
    api.comment("WEB-8", "Both parts are due on 12 March.")


def clear_missed_deadlines(api: Tracker) -> None:
    for issue in api.find("issues", due_before="2025-03-01", closed=False):
        api.update("issues", issue, due_date=None)
