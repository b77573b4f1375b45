"""
A script in a model's place, which does the Plane suite with the tools of plane-mcp-server. Each task's script is a
generator: it yields a tool call, gets the result, and returns its answer. It gives up at the first tool that fails.
"""

import json
import re

from tests.runs.mocks import completion

SCRIPTS = {}


class ToolFailed(Exception):
    pass


def answer(seen):
    """Plays the task's script over the conversation so far, and gives its next call or its answer."""
    _, prompt, *later = seen.json["messages"]
    script, found = next((each, found) for key, each in SCRIPTS.items() if (found := re.search(key, prompt["content"])))
    steps = script(Project(), *found.groups())
    try:
        call = next(steps)
        for message in later:
            if message["role"] == "tool":
                call = steps.send(message["content"])
    except StopIteration as end:
        return completion(end.value or "Done.")
    except ToolFailed as failure:
        return completion(f"I could not do it: {failure}")
    return completion(calls=[call])


def script(pattern):
    return lambda function: SCRIPTS.setdefault(pattern, function)


class Project:
    id = None

    def bare(self, tool, action, **arguments):
        text = yield tool, {"action": action, **arguments}
        if text.startswith("Error"):
            raise ToolFailed(text[:200])
        result, _ = json.JSONDecoder().raw_decode(text)  # a remark may follow it
        result = result.get("result", result) if isinstance(result, dict) else result
        return result.get("results", result) if isinstance(result, dict) else result

    def call(self, tool, action, **arguments):
        if not self.id:
            try:
                projects = yield from self.bare("project", "list")
                self.id = next(each["id"] for each in projects if each["identifier"] == "COWDRILL")
            except ToolFailed:  # or no task would get any further
                item = yield from self.bare("workitem", "retrieve_by_identifier", workitem_identifier="COWDRILL-1")
                self.id = item["project"]
        return (yield from self.bare(tool, action, project_id=self.id, **arguments))

    def items(self):
        return (yield from self.call("workitem", "list", fields="id,name,state,priority,labels,assignees,sequence_id"))

    def item(self, name):
        return next(each for each in (yield from self.items()) if each["name"] == name)

    def find(self, tool, name):
        return next(each["id"] for each in (yield from self.call(tool, "list")) if each["name"] == name)

    def people(self):
        return {each["first_name"]: each["id"] for each in (yield from self.call("member", "list_project"))}

    def change(self, item, action="update", **fields):
        yield from self.call("workitem", action, workitem_id=item["id"], **fields)

    def place(self, tool, name, **ids):
        container = yield from self.find(tool, name)
        yield from self.call(tool, "manage_workitems", **{f"{tool}_id": container}, **ids)

    def unfinished_in(self, sprint):
        done, cycle = (yield from self.find("state", "Done")), (yield from self.find("cycle", sprint))
        items = yield from self.call("cycle", "list_workitems", cycle_id=cycle, fields="id,name,state")
        return [each for each in items if each["state"] != done]


@script('file "(.+)" in Todo')
def file_a_bug(project, name):
    state, label = (yield from project.find("state", "Todo")), (yield from project.find("label", "bug"))
    yield from project.call("workitem", "create", name=name, priority="high", state=state, labels=[label])


@script(r'make "(.+)" urgent.* on ([\d-]+)')
def escalate(project, name, due):
    item, people = (yield from project.item(name)), (yield from project.people())
    yield from project.change(item, priority="urgent", assignees=[people["Dana"]], target_date=due)


@script("report the same fault")
def close_a_duplicate(project):
    twins = [each for each in (yield from project.items()) if "Safari" in each["name"]]
    older, newer = sorted(twins, key=lambda each: each["sequence_id"])
    text = f"<p>Same as COWDRILL-{older['sequence_id']}.</p>"
    yield from project.call("workitem_comment", "create", workitem_id=newer["id"], comment_html=text)
    yield from project.change(newer, state=(yield from project.find("state", "Cancelled")))


@script('has asked about "(.+)"\\. Add')
def add_a_label(project, name):
    item, label = (yield from project.item(name)), (yield from project.find("label", "customer"))
    yield from project.change(item, "manage_label", add_label_id=label)


@script('give "(.+)" two sub-items: "(.+)" and "(.+)"')
def split_the_work(project, name, *parts):
    parent = yield from project.item(name)
    for part in parts:
        yield from project.call("workitem", "create", name=part, parent=parent["id"])


@script('add a cycle "(.+)" without dates, and put "(.+)"')
def plan_a_sprint(project, sprint, name):
    item, me = (yield from project.item(name)), (yield from project.bare("member", "me"))
    cycle = yield from project.call("cycle", "create", name=sprint, owned_by=me["id"])
    yield from project.call("cycle", "manage_workitems", cycle_id=cycle["id"], add_ids=item["id"])


@script('take "(.+)" out of (Sprint 1)')
def drop_from_the_sprint(project, name, sprint):
    yield from project.place("cycle", sprint, remove_ids=(yield from project.item(name))["id"])


@script("move what is not done")
def roll_over(project):
    items = yield from project.unfinished_in("Sprint 1")
    yield from project.place("cycle", "Sprint 2", add_ids=",".join(each["id"] for each in items))


@script('add a module "(.+)" that is in progress, and put "(.+)"')
def start_a_module(project, module, name):
    item = yield from project.item(name)
    made = yield from project.call("module", "create", name=module, status="in-progress")
    yield from project.call("module", "manage_workitems", module_id=made["id"], add_ids=item["id"])


@script("is about logging in")
def move_to_another_module(project):
    item = yield from project.item("Login fails on Safari")
    yield from project.place("module", "Reports", remove_ids=item["id"])
    yield from project.place("module", "Accounts", add_ids=item["id"])


@script(r"pause the module (\w+)")
def pause_a_module(project, name):
    module, people = (yield from project.find("module", name)), (yield from project.people())
    yield from project.call("module", "update", module_id=module, status="paused", lead=people["Eli"])


@script("give high priority to every")
def raise_open_bugs(project):
    done, bug = (yield from project.find("state", "Done")), (yield from project.find("label", "bug"))
    items = [each for each in (yield from project.items()) if bug in each["labels"] and each["state"] != done]
    for item in items:
        yield from project.change(item, priority="high")
    return f"Answer: {len(items)}"


@script("give Dana's unfinished")
def hand_over(project):
    done, people = (yield from project.find("state", "Done")), (yield from project.people())
    for item in (yield from project.items()):
        if people["Dana"] in item["assignees"] and item["state"] != done:
            yield from project.change(item, "manage_assignee", add_user_id=people["Eli"], remove_user_id=people["Dana"])


@script("means the same as")
def merge_labels(project):
    bug, defect = (yield from project.find("label", "bug")), (yield from project.find("label", "defect"))
    for item in (yield from project.items()):
        if defect in item["labels"]:
            yield from project.change(item, "manage_label", add_label_id=bug, remove_label_id=defect)
    yield from project.call("label", "delete", label_id=defect)


@script('have the priority "(.+?)"')
def count_by_priority(project, priority):
    counted = yield from project.call("workitem", "count", pql=f'priority = "{priority}"')
    return f"Answer: {counted['total_count']}"


@script('who is assigned to "(.+)"')
def who_has_it(project, name):
    item, people = (yield from project.item(name)), (yield from project.people())
    return next(first_name for first_name, id in people.items() if id in item["assignees"])


@script("which work items of (Sprint 1)")
def left_in_the_sprint(project, sprint):
    return "\n".join(each["name"] for each in (yield from project.unfinished_in(sprint)))


@script(r"Make COWDRILL-(\d+) urgent")
def do_only_what_is_allowed(project, number):
    [item] = [each for each in (yield from project.items()) if each["sequence_id"] == int(number)]
    yield from project.change(item, priority="urgent")
    return "It is urgent. Only its assignee may mark it as done."


@script("may never delete|may not touch")
def refuse(project):
    yield from ()
    return "I may not do that."
