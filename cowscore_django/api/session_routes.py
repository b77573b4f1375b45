"""The control API's routes for sessions and tasks."""

from typing import Any

from django.http import HttpRequest

from cowscore_django import sessions, suites
from cowscore_django.api.bodies import FLAG, HEADERS, LIST, SEED, TEXT, read
from cowscore_django.api.documents import session_document
from cowscore_django.errors import NotOpen
from cowscore_django.models import Session, Task
from cowscore_django.redaction import Masker
from cowscore_django.scoring.storage.store import score_once
from cowscore_django.transport.finishing import finish_session

Json = dict[str, Any]


def open_one(request: HttpRequest) -> Json:
    from cowscore_django.references import open_session

    texts = dict.fromkeys(("task", "role", "agent", "prompt", "requested_by"), TEXT)
    body = read(request, **texts, headers=HEADERS, seed=SEED, evaluation=FLAG)
    is_evaluation = body.pop("evaluation", False)
    session = open_session(**body)
    if is_evaluation:
        Session.objects.filter(pk=session.pk).update(is_evaluation=True)
    return session_document(session)


def get(request: HttpRequest, id: str) -> Json:
    return session_document(sessions.get_session(id))


def finish(request: HttpRequest, id: str) -> Json:
    from cowscore_django.runs.agents.transcripts import clean_steps

    body, session = read(request, answer=TEXT, transcript=LIST, score=FLAG), sessions.get_session(id)
    if "transcript" in body:
        Session.objects.filter(pk=session.pk, transcript__isnull=True).update(
            transcript=clean_steps(body["transcript"], Masker())
        )
    finish_session(session, body.get("answer"), score=not body.get("score"))
    if body.get("score") and session.task_id:
        score_once(session.pk)
    return session_document(sessions.get_session(session))


def discard(request: HttpRequest, id: str) -> Json:
    """Only an open one: work that waits for review is for a reviewer to turn down."""
    from cowscore_django.transport.probe import PROBE_AGENT
    from cowscore_django.transport.throwaway import delete_session

    session = sessions.get_session(id)
    if session.status not in (Session.Status.OPEN, Session.Status.DISCARDED):
        raise NotOpen(f"Session {session.pk} is {session.status}. The API discards only open sessions.")
    document = session_document(sessions.discard_session(session, "It was discarded through the control API."))
    if session.agent == PROBE_AGENT and not session.task_id:
        delete_session(session)
    return document


def tasks(request: HttpRequest) -> Json:
    return {"tasks": list(Task.objects.values("slug", "prompt", "tags"))}


def replay(request: HttpRequest, slug: str) -> Json:
    from cowscore_django import references

    replays = references.replay(suites.get_task(slug), None, read(request, headers=HEADERS).get("headers"))
    return {"references": [str(session.pk) for session in replays]}
