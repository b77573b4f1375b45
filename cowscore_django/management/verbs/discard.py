"""Close a session for good, and remove what it kept aside. Its journal stays until it is pruned."""

from argparse import ArgumentParser, Namespace

from cowscore_django.api.documents import session_document
from cowscore_django.output import Output
from cowscore_django.sessions import discard_session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")


def handle(options: Namespace, out: Output) -> None:
    session = discard_session(options.id)
    out.line(f"Session {session.pk} is discarded.")
    if out.as_json:
        out.json(session_document(session))
