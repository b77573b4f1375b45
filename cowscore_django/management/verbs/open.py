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


def handle(options: Namespace, out: Output) -> None:
    session = open_session(options.task, "reference" if options.reference else "agent", options.agent)
    if session.status == session.Status.ERRORED:
        raise TaskError(f"Session {session.pk} is errored: {session.reason}")
    out.line(session.pk)
    out.json(session_document(session))
