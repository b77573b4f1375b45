"""
Score sessions again, here and now.

Without an ID, score every agent's session that is finished and still waiting, as after a broker's outage.
"""

from argparse import ArgumentParser, Namespace
from typing import Any

from cowscore_django.errors import CowscoreError
from cowscore_django.models import Session
from cowscore_django.output import Output
from cowscore_django.scoring.report.texts import figure
from cowscore_django.scoring.storage import score_session


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("ids", metavar="ID", nargs="*")
    parser.add_argument(
        "--current-settings",
        action="store_true",
        help="use today's IGNORE, COMPARATORS and so on, in place of those that the session was finished under",
    )


def handle(options: Namespace, out: Output) -> int:
    results: list[dict[str, Any]] = []
    for session_id in options.ids or _waiting():
        try:
            score = score_session(session_id, current_settings=options.current_settings)
        except CowscoreError as error:
            results.append({"id": str(session_id), "score": None, "error": error.code, "detail": str(error)})
            out.warn(f"{session_id}: {error}")
        else:
            results.append({"id": str(score.session_id), "status": score.session.status, "score": score.as_json()})
            out.line(f"{score.session_id}  {figure(score.overall)}  {score.feedback.splitlines()[0]}")
    if not results:
        out.line("No session is waiting for a score.")
    out.json(results)
    return int(any("error" in result for result in results))


def _waiting() -> list[Any]:
    statuses = (Session.Status.FINISHED, Session.Status.PROMOTED)
    waiting = Session.objects.filter(status__in=statuses, task__isnull=False, score=None, snapshot__isnull=False)
    waiting = waiting.exclude(snapshot__settings={})  # it did not finish well, and was promoted all the same
    return list(waiting.filter(role=Session.Role.AGENT).order_by("created_at").values_list("pk", flat=True))
