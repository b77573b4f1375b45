"""Open a session, and print its id."""

from argparse import ArgumentParser, Namespace

from cowscore_django.api.documents import session_document
from cowscore_django.errors import TaskError
from cowscore_django.management.output import Output
from cowscore_django.sessions import open_session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--task", metavar="SLUG", help="the task to score it against")
    parser.add_argument("--reference", action="store_true", help="record the right way to do the task")
    parser.add_argument("--agent", metavar="LABEL", default="", help="who is working in it")
    parser.add_argument("--prompt", metavar="TEXT", default="", help="what the agent was asked, for the reviewer")
    parser.add_argument("--requested-by", metavar="NAME", default="", help="who asked, for the reviewer")


def handle(options: Namespace, out: Output) -> None:
    role = "reference" if options.reference else "agent"
    session = open_session(options.task, role, options.agent, prompt=options.prompt, requested_by=options.requested_by)
    if session.status == session.Status.ERRORED:
        raise TaskError(f"Session {session.pk} is errored: {session.reason}")
    out.line(session.pk)
    out.json(session_document(session))
