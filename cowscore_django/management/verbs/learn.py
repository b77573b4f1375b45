"""Read the journals, and print the IGNORE, TRANSIENT and SOFT_DELETE that this host needs, with the evidence."""

import json
import textwrap
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from cowscore_django.learning import MOST_SESSIONS, Lesson, learn
from cowscore_django.learning.proposals import counted
from cowscore_django.management.verbs import UsageError
from cowscore_django.output import Output

_WIDTH = 110


def add_arguments(parser: ArgumentParser) -> None:
    text = f"read at most this many, the newest first (default {MOST_SESSIONS})"
    parser.add_argument("--sessions", type=int, default=MOST_SESSIONS, metavar="N", help=text)


def handle(options: Namespace, out: Output) -> None:
    if options.sessions < 1:
        raise UsageError("--sessions must be 1 or more.")
    lesson = learn(options.sessions)
    out.json(
        {
            "settings": lesson.settings,
            "evidence": [
                {"setting": p.setting, "selector": p.selector, "evidence": p.evidence} for p in lesson.proposed
            ],
            "withheld": [asdict(each) for each in lesson.withheld],
            "sessions": lesson.sessions,
            "requests": lesson.requests,
        }
    )
    _print(lesson, out)


def _print(lesson: Lesson, out: Output) -> None:
    """All of it is Python, to paste below COWSCORE."""

    def comment(text: str, indent: str = "") -> None:
        for line in textwrap.wrap(text, _WIDTH - len(indent), break_long_words=False, break_on_hyphens=False):
            out.line(f"{indent}# {line}", "dim")

    read = f"{counted(lesson.requests, 'request')} in {counted(lesson.sessions, 'session')}"
    if not lesson.sessions:
        comment("There are no journals to learn from. Do some everyday work in a few sessions, reads included.")
    elif not lesson.proposed:
        comment(f"Nothing to add to COWSCORE, going by {read}.")
    else:
        comment(f"From {read}. What is listed will not be scored, so read it, then paste it below COWSCORE.")
    for setting in lesson.settings:
        out.line(f'COWSCORE["{setting}"] = [')
        out.line(f'    *COWSCORE.get("{setting}", []),')
        said = ""
        for proposal in (each for each in lesson.proposed if each.setting == setting):
            if proposal.evidence != said:
                comment(said := proposal.evidence, "    ")
            out.line(f"    {json.dumps(proposal.selector)},", "bold")
        out.line("]")
    for proposal in lesson.withheld:
        out.line()
        comment(f"Not proposed for {proposal.setting}: {proposal.selector}, because {proposal.objection}.")
        comment(proposal.evidence)
