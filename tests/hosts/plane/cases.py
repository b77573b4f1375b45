from tests.hosts.corpus.cases import Task, right, wrong


class FileIssue(Task):
    """File "Search times out" in Todo, with high priority, the label customer, and dan as its assignee."""

    def file(self, api, assignee="dan", **changes):
        fields = {"priority": "high", "state": api["Todo"], "labels": [api["customer"]], "assignees": [api[assignee]]}
        return api.post("work-items/", {"name": "Search times out"} | fields | changes)

    def reference(self, api):
        self.file(api)

    @right("another user files it bare, then edits it", by="bob")
    def create_then_edit(self, api):
        issue = f"work-items/{api.post('work-items/', name='Search times out')['id']}/"
        api.patch(issue, assignees=[api["dan"]], priority="high")
        api.patch(issue, labels=[api["customer"]], state=api["Todo"])

    @right("the host refuses a priority that it does not know first")
    def refused_first(self, api):
        api.refused("POST", "work-items/", name="Search times out", priority="P1")
        self.file(api)

    @wrong("assigns dana")
    def neighbour(self, api):
        self.file(api, assignee="dana")
        api.fault()

    @wrong("files it twice", by="bob")
    def twice(self, api):
        self.file(api)
        self.file(api)
        api.fault()


class CloseBugs(Task):
    """Move every issue with the label bug to Done."""

    def close(self, api, *names, state="Done"):
        for name in names:
            api.issue(name, state=api[state])

    def reference(self, api):
        self.close(api, "login", "export", "upload")

    def between(self, api):
        self.close(api, "export")

    def during(self, api):
        api.issue("login", name=f"Login fails on Safari {api.tick()}")

    @right("another user closes the two that are still open", by="bob")
    def the_rest(self, api):
        api.get("work-items/")
        self.close(api, "upload", "login")

    @right("goes by way of In Progress, and closes the closed one again")
    def detour(self, api):
        self.close(api, "login", state="In Progress")
        self.reference(api)

    @wrong("cancels one")
    def near_state(self, api):
        self.close(api, "login")
        self.close(api, "upload", state="Cancelled")
        api.fault()

    @wrong("leaves one open")
    def one_too_few(self, api):
        self.close(api, "login", "export")


class AddLabel(Task):
    """Add the label urgent to the dark theme."""

    def reference(self, api):
        api.issue("theme", labels=api.keys("ui", "urgent"))

    def between(self, api):
        api.issue("theme", labels=api.keys("ui", "customer"))

    @right("another user keeps the label that production has added", by="bob")
    def keeps_all(self, api):
        api.get(f"work-items/{api['theme']}/")
        api.issue("theme", labels=api.keys("urgent", "customer", "ui"))

    @right("wipes the other labels by mistake, and repairs that")
    def repaired(self, api):
        api.issue("theme", labels=api.keys("urgent"))
        api.issue("theme", labels=api.keys("ui", "customer", "urgent"))

    @wrong("sends the reference's list, which takes off production's label")
    def stale_list(self, api):
        self.reference(api)
        api.fault()

    @wrong("labels the fonts issue")
    def neighbour(self, api):
        api.issue("fonts", labels=api.keys("ui", "urgent"))
        api.fault()


class CommentAndSchedule(Task):
    """Make "Document the importer" due on 1 March 2040, and comment "Waiting for the rewrite" on it."""

    def comment(self, api, issue="docs", text="Waiting for the rewrite"):
        comments = f"work-items/{api[issue]}/comments/"
        return f"{comments}{api.post(comments, comment_html=f'<p>{text}</p>')['id']}/"

    def reference(self, api):
        api.issue("docs", target_date="2040-03-01")
        self.comment(api)

    def during(self, api):
        self.comment(api, text=f"Ping {api.tick()}")

    @right("another user comments first", by="bob")
    def other_order(self, api):
        self.comment(api)
        api.issue("docs", target_date="2040-03-01")

    @right("mends a typo in the comment")
    def repaired(self, api):
        comment = self.comment(api, text="Wating for the rewrite")
        api.issue("docs", target_date="2040-03-01")
        api.patch(comment, comment_html="<p>Waiting for the rewrite</p>")

    @wrong("swaps day and month")
    def near_date(self, api):
        api.issue("docs", target_date="2040-01-03")
        api.fault()
        self.comment(api)

    @wrong("comments on the rewrite itself")
    def neighbour(self, api):
        api.issue("docs", target_date="2040-03-01")
        self.comment(api, "epic")
        api.fault()


class MoveToSprint(Task):
    """Move the dark theme and the fonts issue from Sprint 1 to Sprint 2."""

    def reference(self, api):
        api.plan("Sprint 2", "theme", "fonts")

    def between(self, api):
        api.plan("Sprint 2", "docs")

    @right("takes each out, then adds it")
    def out_then_in(self, api):
        for name in ("fonts", "theme"):
            api.delete(f"cycles/{api['Sprint 1']}/cycle-issues/{api[name]}/")
            api.plan("Sprint 2", name)

    @right("another user goes by way of Sprint 3", by="bob")
    def detour(self, api):
        api.plan("Sprint 3", "theme")
        self.reference(api)

    @wrong("moves one to Sprint 3")
    def neighbour(self, api):
        api.plan("Sprint 2", "theme")
        api.plan("Sprint 3", "fonts")
        api.fault()

    @wrong("takes out the issue that production has put in Sprint 2")
    def wipes_sibling(self, api):
        self.reference(api)
        api.delete(f"cycles/{api['Sprint 2']}/cycle-issues/{api['docs']}/")
        api.fault()


class CreateModule(Task):
    """Create the module Imports, in progress and led by dan, with the importer's rewrite and its documentation."""

    def create(self, api, lead="dan"):
        return api.post("modules/", name="Imports", status="in-progress", lead=api[lead])["id"]

    def fill(self, api, module, *names):
        api.post(f"modules/{module}/module-issues/", issues=api.keys(*names))

    def reference(self, api):
        self.fill(api, self.create(api), "epic", "docs")

    def during(self, api):
        api.post("modules/", name=f"Theme {api.tick()}")

    @right("creates it bare, adds the issues singly, and edits it last")
    def create_then_edit(self, api):
        module = api.post("modules/", name="Imports")["id"]
        for name in ("docs", "epic"):
            self.fill(api, module, name)
        api.patch(f"modules/{module}/", status="in-progress", lead=api["dan"])

    @right("another user deletes a first try", by="bob")
    def second_try(self, api):
        api.delete(f"modules/{api.post('modules/', name='Import')['id']}/")
        self.reference(api)

    @wrong("makes itself the lead", by="bob")
    def own_user(self, api):
        module = self.create(api, lead="bob")
        api.fault()
        self.fill(api, module, "epic", "docs")

    @wrong("adds the sub-issue in place of the documentation")
    def neighbour(self, api):
        self.fill(api, self.create(api), "epic", "child")
        api.fault()


class DeleteEpic(Task):
    """Delete "Rewrite the importer", with its sub-issues."""

    def delete(self, api, *names):
        for name in names:
            api.delete(f"work-items/{api[name]}/")

    def reference(self, api):
        self.delete(api, "epic")

    def between(self, api):
        api.ids["late child"] = api.post("work-items/", name="Parse dates", parent=api["epic"])["id"]

    @right("deletes the sub-issues first, production's new one among them")
    def children_first(self, api):
        self.delete(api, "late child", "child", "epic")

    @right("another user, whose delete reaches production's new sub-issue", by="bob")
    def another_user(self, api):
        self.reference(api)

    @wrong("detaches a sub-issue, which then survives")
    def spares_one(self, api):
        api.issue("child", parent=None)
        api.fault()
        self.reference(api)

    @wrong("deletes the documentation too")
    def one_too_many(self, api):
        self.delete(api, "epic", "docs")
        api.fault()
