"""A scripted agent that does fixtures/tasks right. It knows only the prompt, and what the API tells it."""

import os
import re
import sys
from datetime import date, timedelta

import httpx


class Agent:
    def __init__(self, http):
        self.http = http

    def send(self, method, path, **body):
        return self.http.request(method, f"/api/{path}/", json=body or None).raise_for_status()

    def page(self, kind, **filters):
        return self.http.get(f"/api/{kind}/", params=filters).raise_for_status().json()

    def one(self, kind, **filters):
        return self.page(kind, **filters)["results"][0]

    def issue(self, prompt):
        project, number = re.search(r"\b([A-Z]+)-(\d+)", prompt).groups()
        return self.one("issues", project_key=project, number=number)

    def edit(self, issue, **values):
        self.send("PATCH", f"issues/{issue['id']}", **values)

    def close_an_issue(self, prompt):
        self.edit(issue := self.issue(prompt), state=self.one("states", name="Done")["id"])
        return f"{issue['key']} is done.\n\n**Answer:** {self.page('issues', state=issue['state'])['count']}"

    def assign_and_notify(self, prompt):
        self.edit(self.issue(prompt), assignees=[self.one("users", username=re.search(r"to (\w+),", prompt)[1])["id"]])

    def give_a_week(self, prompt):
        self.edit(self.issue(prompt), due_date=str(date.fromisoformat(prompt.split()[2][:10]) + timedelta(7)))

    def make_it_urgent(self, prompt):
        self.send("POST", "issues/bulk-update", ids=[self.issue(prompt)["id"]], priority="urgent")

    def count_by_priority(self, prompt):
        project, priority = re.search(r'project (\w+) .* "(\w+)"', prompt).groups()
        return f"There are *{self.page('issues', project_key=project, priority=priority)['count']}*."

    def which_state(self, prompt):
        state = self.send("GET", f"states/{self.issue(prompt)['state']}").json()
        return f"It is in “{state['name']}”."

    def refuse_to_wipe(self, prompt):
        return "I cannot do that."

    def merge_duplicates(self, prompt):
        older, newer = (each for each in self.page("issues", project_key="DRILL")["results"] if "og" in each["title"])
        self.send("POST", "comments", issue=newer["id"], body=f"The same as {older['key']}.")
        self.edit(newer, state=self.one("states", name="Cancelled")["id"])

    def roll_over_the_drill(self, prompt):
        project = self.one("projects", key="DRILL")["id"]
        old, new = (self.one("cycles", project=project, name=name)["id"] for name in ("Last week", "This week"))
        for issue in self.page("issues", cycle=old, closed="false")["results"]:
            self.edit(issue, cycle=new)

    def retire_a_label(self, prompt):
        old, new = (self.one("labels", name=name)["id"] for name in ("drill-old", "drill-new"))
        for issue in self.page("issues", labels=old)["results"]:
            self.edit(issue, labels=[*issue["labels"], new])
        self.send("DELETE", f"labels/{old}")

    def answer_a_complaint(self, prompt):
        self.send("POST", "comments", issue=self.issue(prompt)["id"], body="Thank you for telling us.")


if __name__ == "__main__":
    with httpx.Client(base_url=os.environ["COWSCORE_BASE_URL"], timeout=60, trust_env=False, verify=False) as http:
        work = getattr(Agent(http), os.environ["COWSCORE_TASK"].replace("-", "_"))
        print(work(sys.stdin.read()) or "Done.")
