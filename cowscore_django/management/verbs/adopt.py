"""Make a finished session a reference of its task, retire one, or draft a task from it."""

from argparse import ArgumentParser, Namespace

from cowscore_django import suites
from cowscore_django.output import Output


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("session", metavar="ID")
    parser.add_argument("--task", metavar="SLUG", help="the task, if not the session's own")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--retire", action="store_true", help="stop using it as a reference")
    instead.add_argument("--draft", action="store_true", help="only print a task file for what it did")


def handle(options: Namespace, out: Output) -> None:
    from cowscore_django import references

    if options.draft:
        text = references.draft(options.session)
        out.json({"draft": text})
        out.line(text.rstrip("\n"))
    elif options.retire:
        references.retire(options.session, options.task, by="command line")
        out.json({"session": options.session, "retired": True})
        out.line(f"Retired {options.session}. Sessions that open from now on are not scored against it.")
    else:
        standing = references.adopt(options.session, options.task, by="command line")
        task = suites.get_task(options.task or standing.session.task or "")
        stale = suites.staleness(standing.session, task)
        out.json(
            {"session": standing.session.pk, "task": task.slug, "used": standing.used}
            | {"flags": standing.flags, "stale": stale}
        )
        out.line(f'Adopted {standing.session.pk} as a reference of "{task.slug}".')
        if standing.flags:
            out.warn(f"It is flagged{', and will not be used' * (not standing.used)}: {' '.join(standing.flags)}")
        if stale:
            out.warn(f"It is stale: {' '.join(stale)}")
