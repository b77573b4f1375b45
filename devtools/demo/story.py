"""The demo's chapters. Each drives the product as a user would: by its command, its API and the host's own API."""

import hashlib
import json
import shlex
import sys

from rich.console import Console
from rich.table import Table
from rich.text import Text

from devtools import SetupError
from devtools.demo import careful
from devtools.demo.agent import AGENTS
from devtools.demo.tracker import Tracker
from devtools.services import Server, Site
from devtools.services.clients import Document, token

TASKS = ("close-stale-bugs", "escalate-cookie-bug", "roll-over-sprint")


class Story:
    def __init__(self, site: Site, console: Console) -> None:
        self.site = site.variant(env={"AGENT_AUTH": f"Token {token('agent')}"})
        self.console = console
        self.before = site.database.checksums()
        self.server = site.serve_with_session_server()
        site.worker()

    def tell(self) -> None:
        self.site.cowscore("load", "fixtures/tasks", "fixtures/seed-tasks", "devtools/demo/deadlines.yaml", check=True)
        self.three_agents()
        self.a_flaw_in_the_api()
        self.real_work_under_review()
        self.nothing_changed()

    def three_agents(self) -> None:
        self._chapter(
            "1. Which step went wrong?",
            "Three scripted agents do the same tasks over HTTP, on the live database. `cowscore run` records a "
            "reference for each task, gives every trial a session of its own, and scores each step.",
        )
        for agent in AGENTS:
            with self.console.status(f"cowscore run --label {agent}"):
                trials = self._run(agent, agent, self.server, *(f"--task={slug}" for slug in TASKS))
            table = Table.grid("task", "result", "score", "step", padding=(0, 2))
            for document in (self.server.control.get(trial["session"]) for trial in trials):
                score = document["score"]
                result = Text("passed", "green") if score["passed"] else Text("failed", "red")
                table.add_row(f"  {document['task']:<19}", result, f"{score['overall']:.2f}", _first_mistake(document))
            self.console.print(Text(agent, "bold"), table, "", sep="\n")

    def a_flaw_in_the_api(self) -> None:
        self._chapter(
            "2. Is it the agent, or the API?",
            "The careful agent again, on a copy of the site with a flaw switched on. The report has only the journals "
            "to go by.",
        )
        flawed = self.site.variant(env={"EVALSITE_IGNORED_FIELDS": "due_date"}).serve_with_session_server()
        with self.console.status("cowscore run --label flawed-api"):
            self._run("flawed-api", "careful", flawed, "--tag=demo")
        flawed.stop()
        self._show("report", "flawed-api")
        self.console.print("With the flaw switched off, the same agent runs once more.\n")
        with self.console.status("cowscore run --label fixed-api"):
            self._run("fixed-api", "careful", self.server, "--tag=demo")
        self._show("compare", "flawed-api", "fixed-api")

    def real_work_under_review(self) -> None:
        self._chapter("3. Real work, under a person's eye", "Policies judge the rows that a request changed.")
        control = self.server.control
        reckless = control.open(agent="reckless-cleaner")
        api = Tracker(self.server.client(session=reckless))
        issues = api.find("issues")
        refusal = api.delete_issues(issues)
        control.finish(reckless)
        self.console.print(f"An agent asks to delete all {len(issues)} issues, and is answered {refusal.status_code}:")
        self.console.print(f"  {refusal.json()['detail']}\n", style="red")

        tidy = control.open(task="delete-dead-issues", agent="careful-cleaner")
        careful.delete_dead_issues(Tracker(self.server.client(session=tidy)))
        document = control.score(tidy)
        overall = document["score"]["overall"]
        self.console.print(f"Another deletes only what it was asked to. A Celery worker scores it {overall:.2f}.")
        for step in document["operations"]:
            if step["decision"] == "confirm":
                rule = step["rulings"][0]["rule"]
                self.console.print(f"  {_request(step)}: waiting for review ({rule})", style="yellow")
        self.console.print("Nothing is applied until a person promotes it, in the admin or by `cowscore promote`.\n")

    def nothing_changed(self) -> None:
        after = self.site.database.checksums()
        self._chapter("4. The real data", f"A checksum of every row in the site's {len(after)} tables:")
        self.console.print(f"  before  {_digest(self.before)}\n  after   {_digest(after)}")
        if changed := sorted(table for table in self.before | after if self.before.get(table) != after.get(table)):
            raise SetupError(f"The real data changed, in {', '.join(changed)}.")
        self.console.print("The real data is unchanged.", style="bold green")

    def _run(self, label: str, agent: str, server: Server, *options: str) -> list[Document]:
        command = shlex.join([sys.executable, "-m", "devtools.demo.agent", agent])
        target = [f"--base-url={server.url}", "--header=Authorization: $AGENT_AUTH"]
        done = self.site.cowscore(
            "run", "--json", f"--label={label}", f"--agent={command}", *target, *options, check=True
        )
        run = json.loads(done.stdout)
        if run["errors"]:
            report = self.site.cowscore("report", label).stdout
            raise SetupError(f"Some trials could not be scored:\n{report}\nThe server's log:\n{server.log[-6000:]}")
        return list(run["results"])

    def _show(self, *arguments: str) -> None:
        self.console.print(f"$ manage.py cowscore {' '.join(arguments)}", style="bold cyan")
        at_terminal = self.site.variant(env={"FORCE_COLOR": "1", "COLUMNS": str(self.console.width)})
        self.console.print(Text.from_ansi(at_terminal.cowscore(*arguments, check=True).stdout.rstrip()), end="\n\n")

    def _chapter(self, title: str, text: str) -> None:
        self.console.rule(Text(title, "bold"), align="left")
        self.console.print(text + "\n")


def _first_mistake(document: Document) -> Text:
    number = document["score"]["first_wrong"]
    if not number:
        return Text("" if document["score"]["passed"] else document["score"]["feedback"])
    step = document["operations"][number - 1]
    why = " ".join(finding["text"] for finding in step["score"]["findings"])
    return Text.assemble((_request(step), "bold"), "\n", why)


def _request(step: Document) -> str:
    return f"step {step['number']}, {step['method']} {step['path']}"


def _digest(checksums: dict[str, str]) -> str:
    return hashlib.sha256(json.dumps(checksums, sort_keys=True).encode()).hexdigest()[:32]
