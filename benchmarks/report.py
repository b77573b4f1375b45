"""Print the findings."""

import os
import platform
from importlib.metadata import version

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchmarks.peers import PEERS
from benchmarks.stage import Stage
from benchmarks.timing import Finding

console = Console(markup=False, highlight=False, width=None if os.isatty(1) else 170)


def heading(stage: Stage) -> None:
    postgres, fsync, jit = (stage.setting(name) for name in ("server_version", "fsync", "jit"))
    console.print(
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}. "
        f"Python {platform.python_version()}, Django {version('django')}, psycopg {version('psycopg')}, "
        f"PostgreSQL {postgres.split()[0]} (fsync {fsync}, jit {jit})."
    )
    console.print("Peers: " + (", ".join(f"{name} {PEERS[name]}" for name in stage.peers) or "left out") + ".")


def table(name: str, description: str, findings: list[Finding], judged: bool) -> None:
    console.print(Text.assemble("\n", (name, "bold"), ": ", " ".join(description.split())))
    shown = Table("measure", "figure", "spread", "detail", "target", box=box.SIMPLE_HEAD, show_edge=False)
    for finding in findings:
        target = Text(finding.target)
        if judged and finding.met is not None:
            target.append(*((" met", "green") if finding.met else (" MISSED", "red")))
        shown.add_row(finding.what, finding.figure, finding.spread, finding.detail, target)
    console.print(shown)


def summary(findings: list[Finding], seconds: float, judged: bool) -> None:
    verdicts = [finding.met for finding in findings if finding.met is not None]
    outcome = f"{sum(verdicts)} of {len(verdicts)} targets met" if judged else "Too small to judge a target"
    console.print(f"\n{outcome}. It took {seconds:.0f} s; the load is now {os.getloadavg()[0]:.1f}.")
