"""List sessions, newest first."""

from argparse import ArgumentParser, Namespace

from cowscore_django.api.documents import summary
from cowscore_django.management.verbs import UsageError
from cowscore_django.models import Score, Session
from cowscore_django.output import Output
from cowscore_django.scoring.report.texts import figure
from cowscore_django.sessions.lifecycle import expire_overdue


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--task", metavar="SLUG")
    parser.add_argument("--agent", metavar="LABEL")
    parser.add_argument("--status", choices=Session.Status.values)
    parser.add_argument("--limit", type=int, metavar="N", help="at most N (default: 50; with --json, all)")


def handle(options: Namespace, out: Output) -> None:
    if options.limit is not None and options.limit < 1:
        raise UsageError("--limit must be 1 or more.")
    expire_overdue()
    filters = {"task__slug": options.task, "agent": options.agent, "status": options.status}
    matching = Session.objects.filter(**{name: value for name, value in filters.items() if value is not None})
    matching = matching.exclude(role=Session.Role.SETUP)
    heavy = ("frozen_task", "findings", "schema", "answer", "transcript", "task__definition")
    light = matching.select_related("task").defer(*heavy)
    sessions = light[: options.limit or (None if out.as_json else 50)]
    scores = Score.objects.filter(session__in=sessions.values("pk")).values("session", "passed", "overall")
    by_session = {score["session"]: {"passed": score["passed"], "overall": score["overall"]} for score in scores}

    out.json([{**summary(s), "operation_count": s.operation_count, "score": by_session.get(s.pk)} for s in sessions])
    if not sessions:
        out.line(
            "No sessions match." if Session.objects.exists() else "No sessions yet. Start one with `cowscore open`."
        )
        return
    rows = []
    for session in sessions:
        score = by_session.get(session.pk)
        verdict = score and f"{figure(score['overall'])} {'passed' if score['passed'] else 'failed'}"
        who = session.agent if session.role == Session.Role.AGENT else f"{session.agent} (reference)".strip()
        rows.append((session.pk, session.task, who, session.status, session.operation_count, verdict))
    out.table(("id", "task", "agent", "status", "operations", "score"), rows)
    if (total := matching.count()) > len(sessions):
        out.line(f"The newest {len(sessions)} of {total:,}. See --limit.")
