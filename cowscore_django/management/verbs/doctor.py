"""Prove isolation with a real probe, and report on triggers, broker, pool and held sessions."""

from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from cowscore_django.maintenance.doctor import examine
from cowscore_django.output import Output, plain

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


def add_arguments(parser: ArgumentParser) -> None:
    pass


def handle(options: Namespace, out: Output) -> int:
    findings = list(examine())
    healthy = all(finding.level != "error" for finding in findings)
    out.table(("check", "result", "detail"), [(f.name, plain(f.level, _COLOURS[f.level]), f.detail) for f in findings])
    out.json({"ok": healthy, "checks": [asdict(finding) for finding in findings]})
    return 0 if healthy else 1
