"""Finish a session, and have it scored."""

from argparse import ArgumentParser, Namespace

from cowscore_django.api.documents import session_document
from cowscore_django.models import Score
from cowscore_django.output import Output
from cowscore_django.scoring.report.texts import figure
from cowscore_django.sessions import finish_session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("id", metavar="ID")
    parser.add_argument("--answer", metavar="TEXT", help="what the agent said at the end")


def handle(options: Namespace, out: Output) -> None:
    session = finish_session(options.id, options.answer)
    out.line(f"Session {session.pk} is {session.status}. {session.reason}".strip())
    if score := Score.objects.filter(session=session).first():
        out.line(f"{'Passed' if score.passed else 'Failed'}, with {figure(score.overall)} overall. {score.feedback}")
    elif session.task and session.status == session.Status.FINISHED and session.role == session.Role.AGENT:
        out.line(f"A Celery worker will score it. To score it now: manage.py cowscore score {session.pk}")
    if out.as_json:
        out.json(session_document(session))
