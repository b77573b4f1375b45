"""Try tasks on today's data, to find bad ones before an agent is blamed.

Each `reference` is replayed twice, in sessions, and then with small mistakes in it. Exits with 1 if a task has a
problem.
"""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from pathlib import Path

from django.template.defaultfilters import pluralize

from cowscore_django.management.verbs import UsageError
from cowscore_django.management.verbs._host_options import add_host_options, host_options
from cowscore_django.models import Task
from cowscore_django.output import Output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("slugs", nargs="*", metavar="SLUG", help="loaded tasks; all of them unless given")
    parser.add_argument("--task", action="append", default=[], metavar="SLUG", help="the same, as `run` spells it")
    add_host_options(parser)
    parser.add_argument("--quick", action="store_true", help="try no near misses")
    parser.add_argument("--keep", action="store_true", help="keep the replays of each sound task as its references")


def handle(options: Namespace, out: Output) -> int:
    from cowscore_django import references

    base_url, headers = host_options(options)
    reports = []
    for task in _tasks([*options.slugs, *options.task]):
        report = references.check(task, base_url, headers, keep=options.keep, quick=options.quick)
        reports.append(report)
        out.line(f"{'FAIL' if report.problems else 'ok':<4}  {task.slug}", "bold red" if report.problems else "")
        for finding in report.problems:
            out.line(f"      {finding.detail}")
        for finding in report.warnings:
            out.line(f"      Warning: {finding.detail}", "yellow")
    bad = sum(bool(report.problems) for report in reports)
    out.line(f"\n{len(reports)} task{pluralize(reports)} checked, {bad or 'none'} with problems.")
    tasks = [
        {"task": report.task.slug, "ok": not report.problems, "ignore": report.ignore}
        | {kind: [asdict(finding) for finding in getattr(report, kind)] for kind in ("problems", "warnings")}
        for report in reports
    ]
    out.json({"ok": not bad, "tasks": tasks})
    return int(bool(bad))


def _tasks(slugs: list[str]) -> list[Task]:
    from cowscore_django.runs.runner.plans import choose_tasks

    for slug in slugs:
        if Path(slug).suffix in (".yaml", ".yml", ".json"):
            raise UsageError(f"check takes slugs, not files. Run `cowscore load {slug}`, then `cowscore check`.")
    return choose_tasks(slugs, tags=())
